package load

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cachequake/cachequake/internal/rawconn"
	"github.com/cachequake/cachequake/targets"
)

// dialer opens connections that one call can close, including those that are in use or still opening.
type dialer struct {
	ctx           context.Context
	close         context.CancelFunc
	exhaustionErr atomic.Pointer[error]
}

func newDialer() *dialer {
	rawconn.GrowDescriptorTable()
	ctx, cancel := context.WithCancel(context.Background())
	return &dialer{ctx: ctx, close: cancel}
}

// dialUnix uses TCP if the instance's accept queue is full, since a Unix socket then fails instead of waiting.
func (d *dialer) dialUnix(tcpAddr string, timeout time.Duration) (net.Conn, error) {
	conn, err := d.dial("unix", targets.FormatUnixAddr(tcpAddr), timeout)
	if errors.Is(err, syscall.EAGAIN) {
		return d.dialTCP(tcpAddr, timeout)
	}
	return conn, err
}

func (d *dialer) dialTCP(addr string, timeout time.Duration) (net.Conn, error) {
	return d.dial("tcp", addr, timeout)
}

func (d *dialer) dial(network, addr string, timeout time.Duration) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: timeout, KeepAlive: -1}).DialContext(d.ctx, network, addr)
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.EADDRNOTAVAIL) {
		d.exhaustionErr.Store(new(err))
	}
	if err != nil {
		return nil, err
	}
	return newSocket(d.ctx, conn.(rawconn.Conn)), nil
}
