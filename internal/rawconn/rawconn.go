// Package rawconn reads and writes sockets without notifying the Go scheduler.
//
// A non-blocking socket call cannot block, but package net reports each one to the scheduler as if it could. That keeps the
// runtime's monitor thread waking thousands of times per second, and moving goroutines between threads. On a machine whose
// cores are shared by the generator, the service and Redis, those context switches cost up to a tenth of the CPU time.
package rawconn

import (
	"context"
	"net"
	"syscall"
)

// Conn is a connection that exposes its file descriptor.
type Conn interface {
	net.Conn
	syscall.Conn
}

// DialPooled opens a connection for a driver's pool, which checks that it is alive before each use.
func DialPooled(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	return wrapPooled(conn.(Conn)), nil
}

// Listener wraps each connection that it accepts.
type Listener struct{ net.Listener }

// Accept implements net.Listener.
func (l Listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return Wrap(conn.(Conn)), nil
}
