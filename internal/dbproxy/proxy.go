// Package dbproxy enforces a configured database capacity on any client.
//
// A server that really saturated its CPU would starve the load generator on the same
// host, and give different results on every machine. So clients connect through this
// proxy, which queues each query for a worker, occupies the worker for the query's
// cost, and then forwards the query. With db.scheduling: shared there is no queue,
// and the queries share the workers as threads share cores.
package dbproxy

import (
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/rawconn"
	"github.com/cachequake/cachequake/internal/wait"
	"github.com/cachequake/cachequake/scenarios"
)

// Proxy is a running proxy. It adds no delay until Enforce is called.
type Proxy struct {
	listener      net.Listener
	upstream      string
	newFramer     func(client io.ReadWriter, server io.Reader) (backend.Framer, error)
	capacity      capacity
	counter       counter
	arrivals      atomic.Int64
	concurrency   peakGauge
	timerLateness durationSum
	// These count the statements forwarded to the server, chargeable or not.
	relayedStatements, relayedSelects atomic.Int64
	stop                              context.CancelFunc
	goroutines                        sync.WaitGroup
}

// Listen starts a proxy on a loopback port, or on any free one if port is 0.
func Listen(port int, database backend.DatabaseBackend) (*Proxy, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(backend.Loopback, strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("opening the database's port: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &Proxy{listener: rawconn.Listener{Listener: listener}, upstream: database.Login().Addr, newFramer: database.Engine().NewFramer, stop: stop}
	p.ResetQueries(scenarios.AuditSetup{})
	p.goroutines.Go(func() { p.acceptConnections(ctx) })
	return p, nil
}

// Addr is where clients connect.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Enforce gives the database this capacity from now on, with every worker idle.
func (p *Proxy) Enforce(db scenarios.DB, seed int64) { p.capacity.enforce(db, seed) }

// StopEnforcing removes the capacity limit. It returns once the queue has drained and no
// statement has arrived for idlePeriod, or after drainTimeout if statements keep arriving.
func (p *Proxy) StopEnforcing(ctx context.Context) {
	const idlePeriod, drainTimeout = 200 * time.Millisecond, 10 * time.Second
	queueDelay := max(time.Until(p.capacity.disable()), 0)
	start, previousCount := time.Now(), p.ArrivalCount()
	if wait.Sleep(ctx, queueDelay+idlePeriod) != nil {
		return
	}
	_ = wait.Poll(ctx, idlePeriod, func() (bool, error) { // it fails only if ctx ends
		count := p.ArrivalCount()
		isIdle := count == previousCount
		previousCount = count
		return isIdle || time.Since(start) >= drainTimeout, nil
	})
}

// AddQueryCost adds delta to the cost of the queries that arrive from now on. A negative delta reverts it.
func (p *Proxy) AddQueryCost(delta time.Duration) { p.capacity.addCost(delta) }

// ArrivalCount is the number of statements that have requested a worker. Pings, session set-up and exempt statements never do.
func (p *Proxy) ArrivalCount() int64 { return p.arrivals.Load() }

// Close closes every connection. Queued queries never reach the server.
func (p *Proxy) Close() {
	p.stop()
	p.listener.Close()
	p.goroutines.Wait()
}

func (p *Proxy) acceptConnections(ctx context.Context) {
	for ctx.Err() == nil {
		client, err := p.listener.Accept()
		if err != nil {
			_ = wait.Sleep(ctx, time.Millisecond) // the listener is closed, or file descriptors are temporarily exhausted
			continue
		}
		p.goroutines.Go(func() { p.serve(ctx, client) })
	}
}
