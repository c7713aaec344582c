package rawconn_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/cachequake/cachequake/internal/rawconn"
)

// openPair returns both ends of a connection, of which the first is wrapped.
func openPair(t *testing.T) (wrapped net.Conn, peer *net.TCPConn) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if peer, err = net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { peer.Close() })
	if wrapped, err = (rawconn.Listener{Listener: listener}).Accept(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { wrapped.Close() })
	return wrapped, peer
}

func TestPayloadLargerThanSocketBufferIsEchoed(t *testing.T) {
	wrapped, peer := openPair(t)
	want := make([]byte, 16<<20)
	rand.Read(want)
	go func() {
		_, _ = io.CopyN(peer, peer, int64(len(want))) // a failure truncates the echo
		peer.Close()
	}()
	go wrapped.Write(want) //nolint:errcheck // a failure truncates the echo
	if got, err := io.ReadAll(wrapped); err != nil || !bytes.Equal(got, want) {
		t.Errorf("read %d bytes with error %v; want the %d that were written, and then EOF", len(got), err, len(want))
	}
}

func TestErrorsMatchPackageNet(t *testing.T) {
	for want, cause := range map[error]func(wrapped net.Conn, peer *net.TCPConn) error{
		os.ErrDeadlineExceeded: func(wrapped net.Conn, _ *net.TCPConn) error {
			return wrapped.SetDeadline(time.Now().Add(time.Millisecond))
		},
		net.ErrClosed:      func(wrapped net.Conn, _ *net.TCPConn) error { return wrapped.Close() },
		syscall.ECONNRESET: func(_ net.Conn, peer *net.TCPConn) error { return errors.Join(peer.SetLinger(0), peer.Close()) },
	} {
		wrapped, peer := openPair(t)
		if err := cause(wrapped, peer); err != nil {
			t.Fatal(err)
		}
		count, err := wrapped.Read(make([]byte, 1))
		if _, isOpError := errors.AsType[*net.OpError](err); count != 0 || !isOpError || !errors.Is(err, want) {
			t.Errorf("Read returned %d, %v; want 0 and a *net.OpError for %v", count, err, want)
		}
		if count, err := wrapped.Write([]byte{1}); count != 0 || err == nil {
			t.Errorf("after %v, Write returned %d, %v; want 0 and an error", want, count, err)
		}
	}
}

func TestLivenessCheckDetectsClosedPeer(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	conn, err := rawconn.DialPooled(t.Context(), "tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	poller, _ := conn.(syscall.Conn).SyscallConn()
	isAlive := func() bool {
		var peekErr error = syscall.EAGAIN
		return poller.Read(func(fd uintptr) bool {
			_, _, peekErr = syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
			return true
		}) == nil && errors.Is(peekErr, syscall.EAGAIN)
	}
	peer, err := listener.Accept()
	if err != nil || !isAlive() {
		t.Fatalf("an idle connection failed the check (Accept: %v)", err)
	}
	peer.Close()
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) || isAlive() {
		t.Errorf("a closed connection passed the check (Read: %v)", err)
	}
}
