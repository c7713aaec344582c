package provision_test

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/redis/go-redis/v9"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/proc"
	"github.com/cachequake/cachequake/internal/provision"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertErrorContains(t *testing.T, err error, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if err == nil || !strings.Contains(err.Error(), fragment) {
			t.Errorf("got the error %v, want %q in it", err, fragment)
		}
	}
}

func newSupervisor(t *testing.T) *proc.Supervisor {
	t.Helper()
	supervisor, err := proc.NewSupervisor()
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, supervisor.Close()) })
	return supervisor
}

// tryStart returns the error of a start that is expected to fail.
func tryStart(t *testing.T, options provision.Options) error {
	t.Helper()
	servers, err := provision.Start(t.Context(), newSupervisor(t), options)
	if err == nil {
		requireNoError(t, servers.Close())
	}
	return err
}

// newServiceClient returns a client for the whole topology, as a service would use.
func newServiceClient(t *testing.T, s *provision.Stack) redis.UniversalClient {
	client := redis.NewUniversalClient(s.RedisOptions())
	t.Cleanup(func() { client.Close() })
	return client
}

// newNodeClient returns a client for one node.
func newNodeClient(t *testing.T, s *provision.Stack, node backend.Server) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: node.Addr(), Password: s.Password, MaxRetries: -1})
	t.Cleanup(func() { client.Close() })
	return client
}

func openDatabase(t *testing.T, config *mysql.Config) *sql.DB {
	t.Helper()
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	requireNoError(t, err)
	db := sql.OpenDB(connector)
	t.Cleanup(func() { db.Close() })
	return db
}

// isResponsive reports whether Redis or MySQL sends any byte on a new connection.
func isResponsive(server backend.Server) bool {
	conn, err := net.Dial("tcp", server.Addr())
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(300 * time.Millisecond))
	fmt.Fprint(conn, "PING\r\n")
	_, err = bufio.NewReader(conn).ReadByte()
	return err == nil
}

func findPrimary(ctx context.Context, t *testing.T, s *provision.Stack) backend.Server {
	t.Helper()
	primaries, err := s.RedisPrimaries(ctx)
	requireNoError(t, err)
	return primaries[0]
}
