package load

import (
	"net"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/cachequake/cachequake/targets"
)

func TestDialUnixUsesTCPWhenAcceptQueueIsFull(t *testing.T) {
	requireNoError := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	requireNoError(err)
	defer listener.Close()
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	requireNoError(err)
	defer syscall.Close(fd)
	requireNoError(syscall.Bind(fd, &syscall.SockaddrUnix{Name: targets.FormatUnixAddr(listener.Addr().String())}))
	requireNoError(syscall.Listen(fd, 0)) // Linux queues one connection more than the backlog

	d := newDialer()
	defer d.close()
	var networks []string
	for range 2 {
		conn, err := d.dialUnix(listener.Addr().String(), 5*time.Second)
		requireNoError(err)
		networks = append(networks, conn.RemoteAddr().Network())
	}
	if want := []string{"unix", "tcp"}; !slices.Equal(networks, want) {
		t.Errorf("got %v, want %v", networks, want)
	}
}
