//go:build !linux || race

package rawconn

// Wrap returns conn unchanged. Only Linux has a stable system call interface, and the race detector must see socket I/O.
func Wrap(conn Conn) Conn { return conn }

func wrapPooled(conn Conn) Conn { return conn }
