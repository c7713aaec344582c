package toy

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/valyala/fasthttp"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/dataset"
	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/strategies"
)

// The keys that fakeDatabase treats specially. Every other key is absent.
const (
	presentKey  = "7"
	absentKey   = "8"
	failingKey  = "9"
	blockingKey = "10"

	presentVersion = 3
	presentValue   = "value"
	testSecret     = "test-secret"
)

// fakeRedis implements the commands of a read path with no locks. Its keys never expire.
type fakeRedis struct {
	redis.UniversalClient
	values sync.Map
}

func (r *fakeRedis) Get(_ context.Context, key string) *redis.StringCmd {
	if value, isFound := r.values.Load(key); isFound {
		return redis.NewStringResult(value.(string), nil)
	}
	return redis.NewStringResult("", redis.Nil)
}

func (r *fakeRedis) Set(_ context.Context, key string, value any, _ time.Duration) *redis.StatusCmd {
	r.values.Store(key, string(value.([]byte)))
	return redis.NewStatusResult("OK", nil)
}

func (r *fakeRedis) Del(_ context.Context, keys ...string) *redis.IntCmd {
	for _, key := range keys {
		r.values.Delete(key)
	}
	return redis.NewIntResult(int64(len(keys)), nil)
}

// fakeDatabase is a database/sql connector and its connection, for the store's read of one row.
type fakeDatabase struct {
	driver.Conn
	// A query of blockingKey sends on blocked, and then waits until unblock is closed.
	blocked, unblock chan struct{}
}

func (d *fakeDatabase) Connect(context.Context) (driver.Conn, error) { return d, nil }
func (*fakeDatabase) Driver() driver.Driver                          { return nil }
func (*fakeDatabase) Close() error                                   { return nil }

func (d *fakeDatabase) QueryContext(_ context.Context, _ string, args []driver.NamedValue) (driver.Rows, error) {
	switch args[0].Value {
	case presentKey, presentKey + "abc": // MySQL ignores a number's non-numeric suffix
		return &fakeRows{row: []driver.Value{presentKey, int64(presentVersion), presentValue}}, nil
	case failingKey:
		return nil, errors.New("query failed")
	case blockingKey:
		d.blocked <- struct{}{}
		<-d.unblock
	}
	return &fakeRows{}, nil
}

type fakeRows struct{ row []driver.Value }

func (*fakeRows) Columns() []string { return []string{"id", "version", "value"} }
func (*fakeRows) Close() error      { return nil }

func (r *fakeRows) Next(destination []driver.Value) error {
	if r.row == nil {
		return io.EOF
	}
	copy(destination, r.row)
	r.row = nil
	return nil
}

// fakeEngine records writes without applying them.
type fakeEngine struct {
	backend.DatabaseEngine
	writes chan dataset.Write
}

func (e fakeEngine) ApplyWrite(_ context.Context, _ backend.SQLExecer, write dataset.Write) (isMatched bool, err error) {
	e.writes <- write
	presentID, _ := parseID(presentKey)
	return (write.ID == presentID) != (write.Op == scenarios.Insert), nil
}

// testInstance is the toy service on a loopback port, with a fake Redis and a fake database.
type testInstance struct {
	*service
	addr     string
	database *fakeDatabase
	writes   chan dataset.Write
}

func startInstance(t *testing.T, strategyText string) *testInstance {
	t.Helper()
	settings := Settings{
		Data: scenarios.Data{Rows: 10}, Service: scenarios.Service{Timeout: scenarios.Duration(time.Minute)}, Streams: 2, Secret: testSecret,
	}
	instance := &testInstance{
		service:  &service{settings: settings, metrics: newMetrics(settings)},
		database: &fakeDatabase{blocked: make(chan struct{}, 1), unblock: make(chan struct{})},
		writes:   make(chan dataset.Write, 16),
	}
	instance.store = &store{db: sql.OpenDB(instance.database), engine: fakeEngine{writes: instance.writes}, metrics: instance.metrics}
	strategy, err := strategies.Builtin().Parse(strategyText)
	requireNoError(t, err)
	instance.cache, err = strategies.Open(t.Context(), strategy, strategies.Config{
		Redis: &fakeRedis{}, Source: instance.store, Observer: instance.metrics, TTL: time.Hour, Prefix: formatKeyPrefix(0),
	})
	requireNoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	requireNoError(t, err)
	instance.addr = listener.Addr().String()
	serveErr := make(chan error, 1)
	go func() { serveErr <- fasthttp.Serve(listener, instance.newHandler()) }()
	t.Cleanup(func() {
		close(instance.database.unblock)
		requireNoError(t, errors.Join(listener.Close(), <-serveErr, instance.cache.Close(), instance.store.db.Close()))
	})
	return instance
}

// send calls the instance's handler directly. headers are pairs of name and value.
func (i *testInstance) send(method, path string, headers ...string) *fasthttp.Response {
	var request fasthttp.Request
	request.Header.SetMethod(method)
	request.Header.SetRequestURI(path)
	for index := 0; index < len(headers); index += 2 {
		request.Header.Set(headers[index], headers[index+1])
	}
	return i.sendRequest(&request)
}

func (i *testInstance) sendRequest(request *fasthttp.Request) *fasthttp.Response {
	var exchange fasthttp.RequestCtx
	exchange.Init(request, nil, nil)
	i.newHandler()(&exchange)
	return &exchange.Response
}

func (i *testInstance) readKey(key string, headers ...string) *fasthttp.Response {
	return i.send(fasthttp.MethodGet, "/items/"+key, headers...)
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
