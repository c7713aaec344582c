package load_test

import (
	"errors"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/cachequake/cachequake/internal/dataset"
	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/runner/checker"
	"github.com/cachequake/cachequake/runner/load"
	"github.com/cachequake/cachequake/runner/schedule"
	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/targets/toy"
)

// newScenario returns a one-second scenario of 500 evenly spaced reads over 5 rows.
func newScenario() *scenarios.Scenario {
	return &scenarios.Scenario{
		Duration: scenarios.Duration(time.Second),
		Data:     scenarios.Data{Rows: 5, ValueBytes: scenarios.SizeRange{Min: 32, Max: 32}},
		Service:  scenarios.Service{Timeout: scenarios.Duration(20 * time.Second)},
		Traffic:  []scenarios.Stream{{Op: scenarios.Read, Rate: 500, Arrivals: scenarios.Even, Keys: &scenarios.Keys{Dist: scenarios.Uniform}}},
	}
}

// runGenerator starts startLag behind schedule, and returns the whole trial merged into one window.
func runGenerator(t *testing.T, scenario *scenarios.Scenario, startLag time.Duration, handler fasthttp.RequestHandler) record.Window {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go fasthttp.Serve(listener, handler) //nolint:errcheck // it ends with the listener
	balancer := load.NewBalancer([]string{listener.Addr().String()}, toy.HeaderBytes)
	defer balancer.Close()
	requests, err := schedule.New(scenario, 1, nil)
	if err != nil {
		t.Fatal(err)
	}
	generator := load.New(load.Config{
		Scenario: scenario, Schedule: requests, Balancer: balancer,
		Protocol: toy.Protocol{}, Checker: checker.New(dataset.New(scenario.Data)),
	})
	var merged record.Window
	for _, stream := range generator.Run(t.Context(), time.Now().Add(-startLag)) {
		for i := range stream.Windows {
			merged.Merge(&stream.Windows[i])
		}
	}
	return merged
}

func parseRequestedID(exchange *fasthttp.RequestCtx) int64 {
	id, _ := strconv.ParseInt(strings.TrimPrefix(string(exchange.Path()), "/items/"), 10, 64)
	return id
}

func writeRow(exchange *fasthttp.RequestCtx, id, version int64) {
	exchange.Response.Header.Set("X-Version", strconv.FormatInt(version, 10))
	exchange.SetBody(dataset.New(newScenario().Data).AppendValue(nil, id, version))
}

func serveCorrectRow(exchange *fasthttp.RequestCtx) {
	writeRow(exchange, parseRequestedID(exchange), 1)
}

func TestLatencyIsMeasuredFromDueTime(t *testing.T) {
	merged := runGenerator(t, newScenario(), time.Second, serveCorrectRow)
	latency, _ := merged.Latency.Quantile(0.5)
	lag, _ := merged.Lag.Quantile(0.5)
	if merged.Outcomes[record.Fresh] != 500 || latency < 490*time.Millisecond || lag < 490*time.Millisecond {
		t.Errorf("with a start lag of 1s: outcomes %v, median latency %s, median lag %s; want 500 fresh, and 500ms or more", merged.Outcomes, latency, lag)
	}
}

func TestRequestsOverMaxInFlightAreDropped(t *testing.T) {
	scenario := newScenario()
	scenario.Client.MaxInFlight = 20
	merged := runGenerator(t, scenario, time.Second, func(exchange *fasthttp.RequestCtx) {
		time.Sleep(time.Second)
		serveCorrectRow(exchange)
	})
	if merged.Outcomes[record.Fresh] != 20 || merged.Outcomes[record.Dropped] != 480 || merged.Latency.Count() != 20 {
		t.Errorf("outcomes %v with %d latencies; want 20 fresh, 480 dropped and 20", merged.Outcomes, merged.Latency.Count())
	}
}

func TestLateResponseIsTimeout(t *testing.T) {
	scenario := newScenario()
	scenario.Service.Timeout = scenarios.Duration(50 * time.Millisecond)
	merged := runGenerator(t, scenario, 0, func(exchange *fasthttp.RequestCtx) {
		time.Sleep(60 * time.Millisecond)
		serveCorrectRow(exchange)
	})
	if merged.Outcomes[record.Timeout] != 500 || merged.Good != 0 || merged.Latency.Max != 50*time.Millisecond {
		t.Errorf("outcomes %v, max latency %s; want 500 timeouts at 50ms", merged.Outcomes, merged.Latency.Max)
	}
}

// Dialling costs more than a request, so a lagging generator that closed its connections early would never catch up.
func TestGeneratorLagClosesNoConnection(t *testing.T) {
	scenario := newScenario()
	scenario.Service.Timeout = scenarios.Duration(2 * time.Second)
	var openCount atomic.Int64
	merged := runGenerator(t, scenario, 1400*time.Millisecond, func(exchange *fasthttp.RequestCtx) {
		time.Sleep(900 * time.Millisecond)
		// A read that times out shows that the client has not closed the connection.
		_ = exchange.Conn().SetReadDeadline(time.Now().Add(20 * time.Millisecond))
		if _, err := exchange.Conn().Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
			openCount.Add(1)
		}
		_ = exchange.Conn().SetReadDeadline(time.Time{})
		serveCorrectRow(exchange)
	})
	if openCount.Load() != 500 || merged.Outcomes[record.Timeout] < 125 {
		t.Errorf("%d connections stayed open, outcomes %v; want 500, and 125 timeouts or more", openCount.Load(), merged.Outcomes)
	}
}

func TestBacklogIsSkippedWhenLagExceedsTimeout(t *testing.T) {
	scenario := newScenario()
	scenario.Service.Timeout = scenarios.Duration(time.Second)
	var requestCount atomic.Int64
	merged := runGenerator(t, scenario, 1100*time.Millisecond, func(exchange *fasthttp.RequestCtx) {
		requestCount.Add(1)
		serveCorrectRow(exchange)
	})
	sentCount, skippedCount, lateCount := requestCount.Load(), merged.Outcomes[record.Timeout], merged.Lag.CountAbove(499*time.Millisecond)
	if sentCount == 0 || sentCount > 200 || sentCount+skippedCount != 500 || merged.Outcomes[record.Fresh] != sentCount || lateCount < skippedCount {
		t.Errorf("%d sent, %d known to be late, outcomes %v; want up to 200 sent and fresh, and the rest late timeouts", sentCount, lateCount, merged.Outcomes)
	}
}

func TestConnectionsAreOpenBeforeFirstRequest(t *testing.T) {
	scenario := newScenario()
	scenario.Duration, scenario.Traffic[0].Rate = scenarios.Duration(10*time.Millisecond), 4000
	const leadTime = time.Second
	origin := time.Now().Add(leadTime)
	var preopenedCount atomic.Int64
	merged := runGenerator(t, scenario, -leadTime, func(exchange *fasthttp.RequestCtx) {
		if exchange.ConnTime().Before(origin) && exchange.ConnRequestNum() == 1 {
			preopenedCount.Add(1)
		}
		serveCorrectRow(exchange)
	})
	if preopenedCount.Load() != 20 || merged.Outcomes[record.Fresh] != 40 {
		t.Errorf("%d connections from before 0s, outcomes %v; want 20, and 40 fresh", preopenedCount.Load(), merged.Outcomes)
	}
}

func TestRetriesAddAttemptsButOneOutcome(t *testing.T) {
	for code, want := range map[int]struct {
		attempts int64
		outcome  record.Outcome
	}{500: {1500, record.Error}, 503: {500, record.Shed}} {
		scenario := newScenario()
		scenario.Client = scenarios.Client{Retries: 2, Backoff: scenarios.Duration(time.Millisecond)}
		var attempts atomic.Int64
		merged := runGenerator(t, scenario, time.Second, func(exchange *fasthttp.RequestCtx) {
			attempts.Add(1)
			exchange.SetStatusCode(code)
		})
		if attempts.Load() != want.attempts || merged.Retries != want.attempts-500 || merged.Outcomes[want.outcome] != 500 || merged.Latency.Count() != 0 {
			t.Errorf("status %d: %d attempts, %d retries, outcomes %v, %d latencies", code, attempts.Load(), merged.Retries, merged.Outcomes, merged.Latency.Count())
		}
	}
}

func TestOutcomesDistinguishFaultyAndCorrectServices(t *testing.T) {
	for name, test := range map[string]struct {
		read func(exchange *fasthttp.RequestCtx, id, version int64)
		want record.Outcome
	}{
		"correct":                   {writeRow, record.Fresh},
		"never invalidates":         {func(exchange *fasthttp.RequestCtx, id, _ int64) { writeRow(exchange, id, 1) }, record.Stale},
		"returns the wrong row":     {func(exchange *fasthttp.RequestCtx, id, version int64) { writeRow(exchange, id+1, version) }, record.Wrong},
		"returns 404 for every row": {func(exchange *fasthttp.RequestCtx, _, _ int64) { exchange.SetStatusCode(404) }, record.Wrong},
		"returns an empty body":     {func(*fasthttp.RequestCtx, int64, int64) {}, record.Wrong},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario := newScenario()
			scenario.Traffic = append(scenario.Traffic, scenario.Traffic[0])
			scenario.Traffic[1].Op = scenarios.Update
			var mu sync.Mutex
			versions := map[int64]int64{}
			merged := runGenerator(t, scenario, 0, func(exchange *fasthttp.RequestCtx) {
				// Delays before and after the row access reorder the requests.
				addDelay := func(salt uint64) { time.Sleep(time.Duration(dataset.Mix(exchange.ID()+salt)%10) * time.Millisecond) }
				addDelay(0)
				id := parseRequestedID(exchange)
				sentVersion, _ := strconv.ParseInt(string(exchange.Request.Header.Peek("X-Version")), 10, 64)
				mu.Lock()
				versions[id] = max(versions[id], sentVersion, 1)
				version := versions[id]
				mu.Unlock()
				if addDelay(1 << 20); exchange.IsGet() {
					test.read(exchange, id, version)
				}
			})
			if got := merged.Outcomes[test.want]; test.want == record.Fresh && got != 1000 || got < 100 {
				t.Errorf("outcomes %v; want %v", merged.Outcomes, test.want)
			}
		})
	}
}
