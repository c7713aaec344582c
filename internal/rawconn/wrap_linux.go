//go:build !race

package rawconn

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// rawConn leaves polling, deadlines and closing to package net.
type rawConn struct {
	Conn
	poller        syscall.RawConn
	receive, send operation
}

// operation is the state of one Read or Write, which would otherwise be allocated for each call.
type operation struct {
	mu      sync.Mutex
	attempt func(fd uintptr) (isDone bool)
	buffer  []byte
	count   int
	errno   syscall.Errno
}

// Wrap returns a connection that behaves as conn does.
func Wrap(conn Conn) Conn {
	c := &rawConn{Conn: conn}
	c.poller, _ = conn.SyscallConn() // it fails only for a nil conn
	c.receive.attempt = func(fd uintptr) bool { return c.receive.transferBytes(unix.SYS_RECVFROM, fd, 0) }
	c.send.attempt = func(fd uintptr) bool { return c.send.transferBytes(unix.SYS_SENDTO, fd, unix.MSG_NOSIGNAL) }
	return c
}

// transferBytes makes one system call, and returns false if the socket is not ready.
func (o *operation) transferBytes(trap, fd, flags uintptr) bool {
	count, _, errno := unix.RawSyscall6(trap, fd, uintptr(unsafe.Pointer(&o.buffer[0])), uintptr(len(o.buffer)), flags, 0, 0)
	o.count, o.errno = int(count), errno
	return errno != unix.EAGAIN
}

func (c *rawConn) Read(buffer []byte) (int, error) {
	if len(buffer) == 0 {
		return 0, nil
	}
	c.receive.mu.Lock()
	defer c.receive.mu.Unlock()
	c.receive.buffer = buffer
	count, err := c.finishOperation("read", &c.receive, c.poller.Read(c.receive.attempt))
	if count == 0 && err == nil {
		return 0, io.EOF
	}
	return count, err
}

func (c *rawConn) Write(buffer []byte) (total int, err error) {
	c.send.mu.Lock()
	defer c.send.mu.Unlock()
	for count := 0; total < len(buffer) && err == nil; total += count {
		c.send.buffer = buffer[total:]
		count, err = c.finishOperation("write", &c.send, c.poller.Write(c.send.attempt))
	}
	return total, err
}

// finishOperation returns the operation's result, with the error that package net would return.
func (c *rawConn) finishOperation(name string, o *operation, pollErr error) (int, error) {
	o.buffer = nil
	switch {
	case pollErr != nil:
		return 0, pollErr
	case o.errno != 0:
		return 0, &net.OpError{Op: name, Net: c.LocalAddr().Network(), Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: os.NewSyscallError(name, o.errno)}
	default:
		return o.count, nil
	}
}
