package load

import (
	"net"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
)

func TestPreopenedConnectionsDoNotBlockSerialServer(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = fasthttp.ServeConn(conn, func(http *fasthttp.RequestCtx) { http.SetConnectionClose() })
		}
	}()
	balancer, deadline := NewBalancer([]string{listener.Addr().String()}, 4096), time.Now().Add(5*time.Second)
	defer balancer.Close()
	balancer.openConnections(3, deadline)
	for want := 3; want > 0; want-- {
		openCount := balancer.countConnections()
		if err := balancer.Do(0, new(fasthttp.Request), new(fasthttp.Response), deadline); err != nil || openCount != want {
			t.Fatalf("with %d connections open, and %d expected: %v", openCount, want, err)
		}
	}
}
