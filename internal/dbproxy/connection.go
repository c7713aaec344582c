package dbproxy

import (
	"context"
	"net"
	"sync/atomic"
	"time"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/rawconn"
)

// connection relays between one client and the server.
type connection struct {
	proxy          *Proxy
	client, server net.Conn
	framer         backend.Framer
	// readyAt is as for reserveWorker: when the last statement completed, plus any idlePenalty since.
	readyAt time.Time
	// lastRelayed is when data last passed in either direction, as a time since openedAt.
	openedAt    time.Time
	lastRelayed atomic.Int64
}

func (p *Proxy) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	dialled, err := new(net.Dialer).DialContext(ctx, "tcp", p.upstream)
	if err != nil {
		return
	}
	server := rawconn.Wrap(dialled.(rawconn.Conn))
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	context.AfterFunc(ctx, func() {
		client.Close()
		server.Close()
	})
	framer, err := p.newFramer(client, server)
	if err != nil {
		return
	}
	c := &connection{proxy: p, client: client, server: server, openedAt: time.Now(), framer: framer}
	p.goroutines.Go(func() {
		defer disconnect()
		c.relayResponses()
	})
	c.relayRequests(ctx)
}

func (c *connection) relayResponses() {
	buffer := make([]byte, 32<<10)
	for {
		length, err := c.server.Read(buffer)
		if err != nil {
			return
		}
		c.framer.ScanResponse(buffer[:length]) // before the client can use a statement id in it
		c.markRelayed()
		if _, err := c.client.Write(buffer[:length]); err != nil {
			return
		}
	}
}

// relayRequests forwards each message once its statements have been charged. It does not
// read from the client meanwhile, so an abandoned query still runs, as it does in MySQL.
func (c *connection) relayRequests(ctx context.Context) {
	for {
		request, err := c.framer.ReadRequest()
		if err != nil {
			return
		}
		turnaround := time.Since(c.openedAt) - time.Duration(c.lastRelayed.Load())
		c.readyAt = c.readyAt.Add(c.proxy.capacity.idlePenalty(turnaround))
		statements, err := c.framer.ParseRequest()
		if err != nil || !c.charge(ctx, statements) {
			return
		}
		c.proxy.countRelayed(statements)
		c.markRelayed()
		if _, err := c.server.Write(request); err != nil {
			return
		}
	}
}

func (c *connection) markRelayed() { c.lastRelayed.Store(int64(time.Since(c.openedAt))) }

// charge counts the statements, and waits for a worker for each. It returns false if ctx ends first.
func (c *connection) charge(ctx context.Context, statements []backend.Statement) bool {
	for _, executed := range statements {
		if !executed.IsChargeable {
			continue
		}
		if isExempt := c.proxy.counter.add(executed); !isExempt && !c.waitForWorker(ctx) {
			return false
		}
	}
	return true
}

func (c *connection) waitForWorker(ctx context.Context) bool {
	p := c.proxy
	p.arrivals.Add(1)
	p.concurrency.add(1)
	defer p.concurrency.add(-1)
	completedAt, hasWaited, err := p.capacity.runQuery(ctx, c.readyAt)
	if err != nil {
		return false
	}
	c.readyAt = completedAt
	if hasWaited {
		p.timerLateness.add(time.Since(completedAt))
	}
	return true
}
