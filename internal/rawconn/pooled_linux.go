//go:build !race

package rawconn

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// pooledConn speeds up the liveness check of go-redis and go-sql-driver/mysql, which is a read through SyscallConn that
// they expect to fail with EAGAIN. That one call for each command would keep the runtime's monitor thread awake.
type pooledConn struct {
	Conn
	check *livenessCheck
}

type livenessCheck struct{ syscall.RawConn }

func wrapPooled(conn Conn) Conn {
	poller, _ := conn.SyscallConn() // it fails only for a nil conn
	return pooledConn{Wrap(conn), &livenessCheck{poller}}
}

func (c pooledConn) SyscallConn() (syscall.RawConn, error) { return c.check, nil }

// Read calls the driver's read only if it would return data, EOF or an error.
func (c *livenessCheck) Read(read func(fd uintptr) (isDone bool)) error {
	return c.RawConn.Read(func(fd uintptr) bool {
		peek := operation{buffer: make([]byte, 1)}
		return !peek.transferBytes(unix.SYS_RECVFROM, fd, unix.MSG_PEEK) || read(fd)
	})
}
