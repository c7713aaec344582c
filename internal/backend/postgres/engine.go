// Package postgres holds the code specific to PostgreSQL: start-up, SQL dialect and wire protocol.
package postgres

import (
	"context"
	"database/sql"
	"fmt"
	"net"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/rawconn"
	"github.com/cachequake/cachequake/scenarios"
)

// Name is this engine's name in a backend.Login.
const Name = string(scenarios.Postgres)

// scheme is the spelling that every driver accepts. SQLAlchemy rejects postgres://.
const scheme = "postgresql"

// Engine implements backend.DatabaseEngine.
type Engine struct{}

// NewDriverConfig returns the driver's default settings with this login.
func NewDriverConfig(login backend.Login) (*pgx.ConnConfig, error) {
	// The driver reads the settings that are missing here from variables such as PGOPTIONS, which are meant for another server.
	config, err := pgx.ParseConfig(login.URL(scheme).String() + "?sslmode=disable&sslnegotiation=postgres&channel_binding=disable&target_session_attrs=any")
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL settings: %w", err)
	}
	clear(config.RuntimeParams)
	return config, nil
}

// OpenPool implements backend.DatabaseEngine. A connection prepares a statement the first time that it runs it.
func (Engine) OpenPool(login backend.Login, size int) (*sql.DB, error) {
	config, err := NewDriverConfig(login)
	if err != nil {
		return nil, err
	}
	config.DialFunc = rawconn.DialPooled
	return openPool(config, size), nil
}

func openPool(config *pgx.ConnConfig, size int) *sql.DB {
	// By default the driver pings a connection that was idle for a second, which is a second round trip.
	db := stdlib.OpenDB(*config, stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return false }))
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db
}

// Env implements backend.DatabaseEngine. DATABASE_URL has no sslmode, which some drivers reject, so PGSSLMODE sets it.
func (Engine) Env(login backend.Login) []string {
	host, port, _ := net.SplitHostPort(login.Addr)
	return []string{
		"DATABASE_URL=" + login.URL(scheme).String(), "JDBC_URL=" + login.JDBCURL(scheme),
		"PGHOST=" + host, "PGPORT=" + port, "PGUSER=" + login.User, "PGPASSWORD=" + login.Password, "PGDATABASE=" + login.Database, "PGSSLMODE=disable",
	}
}

// ReadVersion returns a version such as "18.6".
func (Engine) ReadVersion(ctx context.Context, login backend.Login) (version string, err error) {
	ctx, cancel := context.WithTimeout(ctx, backend.CallTimeout)
	defer cancel()
	err = withConnection(ctx, login, func(conn *pgx.Conn) error {
		version, _, _ = strings.Cut(conn.PgConn().ParameterStatus("server_version"), " ")
		return nil
	})
	return version, err
}

// withConnection calls use with a new connection, and closes it.
func withConnection(ctx context.Context, login backend.Login, use func(*pgx.Conn) error) error {
	config, err := NewDriverConfig(login)
	if err != nil {
		return err
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return use(conn)
}

// execAll runs the statements in order, until one fails.
func execAll(ctx context.Context, db backend.SQLExecer, statements ...string) error {
	for _, statement := range statements {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
