package toy

import (
	"context"
	"net"
	"runtime"
	"strconv"

	"github.com/valyala/fasthttp"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/rawconn"
	"github.com/cachequake/cachequake/targets"
)

// hasUnixSocket gives the load generator a cheaper transport than TCP, which saves a tenth to a third of a trial's CPU time.
const hasUnixSocket = runtime.GOOS == "linux"

// serveHTTP runs handler until ctx ends. It calls onListening before it accepts a connection.
func serveHTTP(ctx context.Context, port int, handler fasthttp.RequestHandler, onListening func() error) error {
	rawconn.GrowDescriptorTable()
	tcpAddr := net.JoinHostPort(backend.Loopback, strconv.Itoa(port))
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", tcpAddr)
	if err != nil {
		return err
	}
	defer listener.Close()
	listeners := []net.Listener{listener}
	if hasUnixSocket {
		if listener, err = new(net.ListenConfig).Listen(ctx, "unix", targets.FormatUnixAddr(tcpAddr)); err != nil {
			return err
		}
		defer listener.Close()
		listeners = append(listeners, listener)
	}
	if err := onListening(); err != nil {
		return err
	}
	server := &fasthttp.Server{
		Handler:               handler,
		MaxRequestBodySize:    64 << 20,
		ReadBufferSize:        2048,
		NoDefaultServerHeader: true,
		NoDefaultContentType:  true,
		NoDefaultDate:         true,
		LazyRequestTime:       true,
	}
	serveErrors := make(chan error, len(listeners))
	for _, listener := range listeners {
		go func() { serveErrors <- server.Serve(rawconn.Listener{Listener: listener}) }()
	}
	select {
	case err := <-serveErrors:
		return err
	case <-ctx.Done():
		return nil
	}
}
