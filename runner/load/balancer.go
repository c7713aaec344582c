package load

import (
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/cachequake/cachequake/targets"
)

// Balancer distributes requests over the instances that are up, as a load balancer would.
type Balancer struct {
	instances []*instance
	dialer    *dialer
	transport keepAliveTransport
}

type instance struct {
	client *fasthttp.HostClient
	down   atomic.Bool
}

var errAllDown = errors.New("no instance is up")

// NewBalancer returns a Balancer over instances at these addresses.
// Each request in flight holds a buffer of headerBytes. Longer headers, up to targets.MaxHeaderBytes, use a larger pooled one.
func NewBalancer(addrs []string, headerBytes int) *Balancer {
	b := &Balancer{dialer: newDialer()}
	for _, addr := range addrs {
		b.instances = append(b.instances, &instance{client: &fasthttp.HostClient{
			Addr:        addr,
			DialTimeout: b.dialer.dialTCP,
			// The generator limits the requests in flight.
			MaxConns:            math.MaxInt,
			MaxIdleConnDuration: 2 * time.Second,
			ConnPoolStrategy:    fasthttp.FIFO,
			ReadBufferSize:      headerBytes,
			MaxResponseBodySize: 64 << 20,
		}})
	}
	return b
}

// NewBalancerFor returns a Balancer over a service's instances.
func NewBalancerFor(endpoints targets.Endpoints) *Balancer {
	balancer := NewBalancer(endpoints.Addrs, endpoints.HeaderBytes)
	for _, instance := range balancer.instances {
		instance.client.IsTLS = endpoints.IsTLS
		if endpoints.HasUnixSockets {
			instance.client.DialTimeout = balancer.dialer.dialUnix
		}
	}
	return balancer
}

// Addrs returns the instances' addresses.
func (b *Balancer) Addrs() (addrs []string) {
	for _, instance := range b.instances {
		addrs = append(addrs, instance.client.Addr)
	}
	return addrs
}

// SetDown removes the instance at index from rotation, or restores it.
func (b *Balancer) SetDown(index int, down bool) {
	if index >= len(b.instances) { // a process that serves no requests
		return
	}
	b.instances[index].client.CloseIdleConnections()
	b.instances[index].down.Store(down)
}

// DialError returns an error if this machine ran out of file descriptors or ephemeral ports.
func (b *Balancer) DialError() error {
	if err := b.dialer.exhaustionErr.Load(); err != nil {
		return *err
	}
	return nil
}

// openConnections dials the instances round-robin, until count connections are open or the deadline passes.
// It stops at the first dial error, which a later request reports.
func (b *Balancer) openConnections(count int, deadline time.Time) {
	var releases []func()
	for i := range count {
		client, timeout := b.instances[i%len(b.instances)].client, time.Until(deadline)
		if timeout <= 0 {
			break
		}
		conn, err := client.AcquireConn(timeout, false)
		if err != nil {
			break
		}
		releases = append(releases, func() { client.ReleaseConn(conn) })
	}
	// Release in dial order, or a server that handles one connection at a time would block on an idle one.
	for _, release := range releases {
		release()
	}
}

func (b *Balancer) countConnections() (openCount int) {
	for _, instance := range b.instances {
		openCount += instance.client.ConnsCount()
	}
	return openCount
}

// Close closes every connection, which fails the requests in flight. It is idempotent.
func (b *Balancer) Close() {
	for index := range b.instances {
		b.SetDown(index, true)
	}
	b.dialer.close()
}

// Do sends a request to one of the instances that are up, selected by hash.
func (b *Balancer) Do(hash uint64, request *fasthttp.Request, response *fasthttp.Response, deadline time.Time) error {
	var buffer [16]*fasthttp.HostClient
	upClients := buffer[:0]
	for _, instance := range b.instances {
		if !instance.down.Load() {
			upClients = append(upClients, instance.client)
		}
	}
	if len(upClients) == 0 {
		return errAllDown
	}
	client := upClients[hash%uint64(len(upClients))]
	if len(request.Header.Host()) == 0 {
		request.Header.SetHost(client.Addr)
	}
	return b.transport.roundTrip(client, request, response, deadline)
}
