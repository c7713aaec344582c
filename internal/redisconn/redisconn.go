// Package redisconn creates go-redis clients with predictable timeouts and retries during a fault.
package redisconn

import (
	"context"
	"net"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/rawconn"
	"github.com/cachequake/cachequake/scenarios"
)

// Endpoint holds the connection settings of Redis, in any topology.
type Endpoint backend.CacheEndpoint

// poolSize allows 5,000 commands a second at a latency of 100 ms.
const poolSize = 512

// New returns a client of the given kind. Except with scenarios.Stock, each command has
// one attempt, which ends at timeout or at the caller's deadline.
func New(endpoint Endpoint, kind scenarios.RedisClient, timeout time.Duration) redis.UniversalClient {
	options := &redis.UniversalOptions{
		Addrs:            endpoint.Addrs,
		MasterName:       endpoint.MasterName,
		IsClusterMode:    endpoint.Cluster,
		Password:         endpoint.Password,
		SentinelPassword: endpoint.Password,
		Dialer:           endpoint.dial,
	}
	if kind == scenarios.Stock {
		return redis.NewUniversalClient(options)
	}
	options.DialTimeout, options.ReadTimeout, options.WriteTimeout, options.PoolTimeout = timeout, timeout, timeout, timeout
	options.ContextTimeoutEnabled = true
	options.MaxRetries, options.DialerRetries = -1, 1
	options.PoolSize, options.ReadBufferSize, options.WriteBufferSize = poolSize, 16<<10, 16<<10
	// These keep a new connection's handshake to one round trip, and replies free of push checks.
	options.Protocol, options.DisableIdentity = 2, true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	options.Dialer = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := rawconn.DialPooled(ctx, network, backend.CacheEndpoint(endpoint).Route(addr))
		if err != nil {
			return failedConn{err: err}, nil
		}
		return conn, nil
	}
	if endpoint.Cluster {
		cluster := options.Cluster()
		// A Cluster client also uses MaxRedirects as a retry count, and these slots never migrate.
		cluster.MaxRedirects = -1
		client := redis.NewClusterClient(cluster)
		// Batching is per node, so that an unresponsive node does not delay the others.
		client.OnNewNode(func(node *redis.Client) { addBatcher(node, kind, timeout) })
		return client
	}
	client := redis.NewUniversalClient(options)
	addBatcher(client, kind, timeout)
	return client
}

func addBatcher(client redis.UniversalClient, kind scenarios.RedisClient, timeout time.Duration) {
	client.AddHook(&batcher{client: client, isBatching: kind == scenarios.Batched, timeout: timeout})
}

// NewNodeClient returns a client for the harness's commands to one node.
func NewNodeClient(addr, password string, timeout time.Duration) redis.UniversalClient {
	return New(Endpoint{Addrs: []string{addr}, Password: password}, scenarios.Pooled, timeout)
}

func (e Endpoint) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, backend.CacheEndpoint(e).Route(addr))
}

// failedConn returns a dial error at its first read or write. After repeated dial errors
// go-redis redials only once a second, which would add a random delay of up to a
// second to every recovery.
type failedConn struct{ err error }

func (c failedConn) Read([]byte) (int, error)       { return 0, c.err }
func (c failedConn) Write([]byte) (int, error)      { return 0, c.err }
func (failedConn) Close() error                     { return nil }
func (failedConn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (failedConn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (failedConn) SetDeadline(time.Time) error      { return nil }
func (failedConn) SetReadDeadline(time.Time) error  { return nil }
func (failedConn) SetWriteDeadline(time.Time) error { return nil }

// DisableLogging stops go-redis from logging, process-wide, each connection that a fault breaks.
func DisableLogging() { redis.SetLogger(nopLogger{}) }

type nopLogger struct{}

func (nopLogger) Printf(context.Context, string, ...any) {}
