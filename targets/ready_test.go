package targets

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestPathProbeReadsLongHeaders(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", strings.Repeat("x", 64<<10))
	}))
	defer server.Close()
	if err := PathProbe("/")(t.Context(), server.Listener.Addr().String()); err != nil {
		t.Error(err)
	}
}

func TestAwaitReadyReturnsWhileProbeIsBlocked(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	probe := func(context.Context, string) error {
		cancel()
		<-t.Context().Done()
		return nil
	}
	if err := AwaitReady(ctx, probe, "", time.Hour); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}
