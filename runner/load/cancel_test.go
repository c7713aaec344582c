package load_test

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/cachequake/cachequake/internal/dataset"
	"github.com/cachequake/cachequake/runner/checker"
	"github.com/cachequake/cachequake/runner/load"
	"github.com/cachequake/cachequake/runner/schedule"
	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/targets/toy"
)

func TestCancelAbortsRequestsInFlight(t *testing.T) {
	const inFlightCount, timeout = 20, 40 * time.Second
	scenario := newScenario()
	scenario.Service.Timeout, scenario.Client.Retries = scenarios.Duration(timeout), 2
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	var requestCount atomic.Int64
	go fasthttp.Serve(listener, func(*fasthttp.RequestCtx) { //nolint:errcheck // it returns when the listener closes
		if requestCount.Add(1) == inFlightCount {
			cancel()
		}
		<-t.Context().Done()
	})
	requests, err := schedule.New(scenario, 1, nil)
	if err != nil {
		t.Fatal(err)
	}
	start := time.Now()
	load.New(load.Config{
		Scenario: scenario, Schedule: requests, Balancer: load.NewBalancer([]string{listener.Addr().String()}, toy.HeaderBytes),
		Protocol: toy.Protocol{}, Checker: checker.New(dataset.New(scenario.Data)),
	}).Run(ctx, start)
	if elapsed := time.Since(start); elapsed > timeout/4 {
		t.Errorf("Run returned after %s, with a request timeout of %s", elapsed, timeout)
	}
}
