package load

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/cachequake/cachequake/targets"
)

// scriptedServer counts the requests that it reads, and lets a test decide what happens to each connection.
type scriptedServer struct {
	*testing.T
	balancer     *Balancer
	requestCount atomic.Int64
}

// startScriptedServer runs firstConnection on the first connection, then closes it. Later ones are served normally.
func startScriptedServer(t *testing.T, firstConnection func(*scriptedServer, *net.TCPConn)) *scriptedServer {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	s := &scriptedServer{T: t, balancer: NewBalancer([]string{listener.Addr().String()}, targets.HeaderBytes)}
	t.Cleanup(func() {
		s.balancer.Close()
		listener.Close()
	})
	go func() {
		script := firstConnection
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			go func(script func(*scriptedServer, *net.TCPConn)) {
				defer conn.Close()
				script(s, conn)
			}(script)
			script = func(s *scriptedServer, conn *net.TCPConn) {
				for s.readRequest(conn) {
					writeResponse(conn, "")
				}
			}
		}
	}()
	return s
}

func (s *scriptedServer) readRequest(conn net.Conn) bool {
	_, err := http.ReadRequest(bufio.NewReader(conn))
	if err == nil {
		s.requestCount.Add(1)
	}
	return err == nil
}

func writeResponse(conn net.Conn, headers string) {
	fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n%sContent-Length: 2\r\n\r\nok", headers)
}

func (s *scriptedServer) sendRequest(method string) error {
	var request fasthttp.Request
	var response fasthttp.Response
	request.Header.SetMethod(method)
	err := s.balancer.Do(0, &request, &response, time.Now().Add(30*time.Second))
	if err == nil && string(response.Body()) != "ok" {
		s.Errorf("got the body %q", response.Body())
	}
	return err
}

func (s *scriptedServer) expectSuccess(method string) {
	s.Helper()
	if err := s.sendRequest(method); err != nil {
		s.Fatalf("%s: %v", method, err)
	}
}

func (s *scriptedServer) expectRequestCount(want int64) {
	s.Helper()
	if got := s.requestCount.Load(); got != want {
		s.Errorf("the server read %d requests, want %d", got, want)
	}
}

func TestClosedIdleConnectionCausesNoError(t *testing.T) {
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		closed := make(chan struct{})
		s := startScriptedServer(t, func(s *scriptedServer, conn *net.TCPConn) {
			s.readRequest(conn)
			writeResponse(conn, "")
			conn.Close()
			close(closed)
		})
		s.expectSuccess(method)
		<-closed
		s.expectSuccess(method)
		s.expectRequestCount(2)
	}
}

func TestIdleTimeoutThatRacesWithRequestCausesNoError(t *testing.T) {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			s := startScriptedServer(t, func(s *scriptedServer, conn *net.TCPConn) {
				s.readRequest(conn)
				writeResponse(conn, "")
				_, _ = conn.Read(make([]byte, 1)) // closes once the next request has arrived, with the rest unread
			})
			s.expectSuccess(method)
			time.Sleep(minIdleTimeout)
			s.expectSuccess(method)
			s.expectRequestCount(2)
		})
	}
}

func TestCloseAfterReadingRequestIsAnErrorAndNotResent(t *testing.T) {
	for _, c := range []struct {
		method   string
		idleTime time.Duration
		reset    bool
	}{
		{http.MethodGet, 0, false}, {http.MethodGet, minIdleTimeout, false}, {http.MethodPost, 0, false}, {http.MethodPut, 0, true},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			s := startScriptedServer(t, func(s *scriptedServer, conn *net.TCPConn) {
				s.readRequest(conn)
				writeResponse(conn, "")
				if s.readRequest(conn); c.reset {
					_ = conn.SetLinger(0)
				}
			})
			s.expectSuccess(c.method)
			time.Sleep(c.idleTime)
			if s.sendRequest(c.method) == nil {
				t.Error("a request that got no response succeeded")
			}
			s.expectRequestCount(2)
		})
	}
}

func TestLongHeadersAreReadUpToTheLimit(t *testing.T) {
	makeCookieHeaders := func(size int) string {
		return strings.Repeat("Set-Cookie: a="+strings.Repeat("x", 1008)+"\r\n", size>>10)
	}
	s := startScriptedServer(t, func(s *scriptedServer, conn *net.TCPConn) {
		for _, size := range []int{64 << 10, 0, 5 << 10, targets.MaxHeaderBytes} {
			s.readRequest(conn)
			writeResponse(conn, makeCookieHeaders(size))
		}
	})
	for range 3 {
		s.expectSuccess(http.MethodGet)
	}
	if _, overflowed := errors.AsType[*fasthttp.ErrSmallBuffer](s.sendRequest(http.MethodGet)); !overflowed {
		t.Error("headers over MaxHeaderBytes did not overflow the buffer")
	}
	s.expectRequestCount(4)
}

func TestCloseAbortsRequestInFlight(t *testing.T) {
	s := startScriptedServer(t, func(s *scriptedServer, conn *net.TCPConn) {
		s.readRequest(conn)
		s.balancer.Close()
		<-s.Context().Done()
	})
	if err := s.sendRequest(http.MethodGet); !errors.Is(err, net.ErrClosed) && !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a closed connection", err)
	}
}
