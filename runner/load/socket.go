package load

import (
	"cmp"
	"context"
	"errors"
	"syscall"

	"github.com/valyala/fasthttp"

	"github.com/cachequake/cachequake/internal/rawconn"
)

// socket is a dialer's connection.
type socket struct {
	rawconn.Conn
	poller     syscall.RawConn
	unregister func() bool

	// These are the state of writeAndAwaitResponse, which would otherwise be allocated for each request.
	writeOnce func(fd uintptr) (isDone bool)
	client    *fasthttp.HostClient
	pending   *fasthttp.Request
	writeErr  error
}

// newSocket returns a socket that is closed when ctx ends.
func newSocket(ctx context.Context, conn rawconn.Conn) *socket {
	s := &socket{Conn: rawconn.Wrap(conn), unregister: context.AfterFunc(ctx, func() { conn.Close() })}
	s.poller, _ = s.SyscallConn() // it fails only for a nil conn
	s.writeOnce = s.writePending
	return s
}

func (s *socket) Close() error {
	s.unregister()
	return s.Conn.Close()
}

// writeAndAwaitResponse writes request, and returns once the socket is readable. A plain Read would first make a system call
// that fails with EAGAIN, and would hold a buffer for as long as the service takes. The write is inside RawConn.Read, because the
// poller is edge-triggered and would miss a response that arrived before that call.
func (s *socket) writeAndAwaitResponse(client *fasthttp.HostClient, request *fasthttp.Request) error {
	s.client, s.pending = client, request
	err := s.poller.Read(s.writeOnce)
	return cmp.Or(s.writeErr, err)
}

func (s *socket) writePending(uintptr) (isDone bool) {
	if s.pending == nil {
		return true
	}
	s.writeErr, s.pending = writeRequest(s.client, s, s.pending), nil
	return s.writeErr != nil
}

// isReadable reports, without blocking, whether the peer has closed the connection or sent data.
func (s *socket) isReadable() bool {
	return !s.checkDescriptor(func(fd int) bool {
		_, _, err := syscall.Recvfrom(fd, make([]byte, 1), syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
		return errors.Is(err, syscall.EAGAIN)
	})
}

// hasPendingError is true after EOF if the peer's kernel rejected data that arrived after the close.
func (s *socket) hasPendingError() bool {
	return s.checkDescriptor(func(fd int) bool {
		code, err := syscall.GetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_ERROR)
		return err == nil && code != 0
	})
}

// checkDescriptor applies predicate to the socket's file descriptor. It returns false if the socket is closed.
func (s *socket) checkDescriptor(predicate func(fd int) bool) (result bool) {
	return s.poller.Control(func(fd uintptr) { result = predicate(int(fd)) }) == nil && result
}
