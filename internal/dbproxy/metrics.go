package dbproxy

import (
	"sync"
	"time"

	"github.com/cachequake/cachequake/internal/backend"
)

// RelayedCounts counts the statements that the proxy has forwarded to the server.
func (p *Proxy) RelayedCounts() backend.StatementCounts {
	return backend.StatementCounts{All: p.relayedStatements.Load(), Selects: p.relayedSelects.Load()}
}

func (p *Proxy) countRelayed(statements []backend.Statement) {
	p.relayedStatements.Add(int64(len(statements)))
	for _, relayed := range statements {
		if relayed.IsSelect {
			p.relayedSelects.Add(1)
		}
	}
}

// peakGauge is a gauge that records its maximum.
type peakGauge struct {
	mu          sync.Mutex
	value, peak int64
}

func (g *peakGauge) add(delta int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.value += delta
	g.peak = max(g.peak, g.value)
}

// TakePeakConcurrency returns the maximum number of statements that held or awaited a worker at once since the previous call.
func (p *Proxy) TakePeakConcurrency() int64 {
	g := &p.concurrency
	g.mu.Lock()
	defer g.mu.Unlock()
	peak := g.peak
	g.peak = g.value
	return peak
}

type durationSum struct {
	mu    sync.Mutex
	total time.Duration
	count int64
}

func (s *durationSum) add(duration time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.total += duration
	s.count++
}

// TakeTimerLateness returns by how much in total the waits for a worker have overrun since the previous call, and how many there were.
func (p *Proxy) TakeTimerLateness() (total time.Duration, count int64) {
	s := &p.timerLateness
	s.mu.Lock()
	defer s.mu.Unlock()
	total, count = s.total, s.count
	s.total, s.count = 0, 0
	return total, count
}
