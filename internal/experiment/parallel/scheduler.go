// Package parallel runs trials concurrently, as far as the cores allow, and keeps their results in order.
package parallel

import (
	"context"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/cachequake/cachequake/internal/wait"
)

// Exclusive is a demand, in cores, that is admitted only when nothing else is running.
const Exclusive = math.MaxFloat64

const (
	// maxUtilisation is the share of the cores that the jobs may use on average.
	maxUtilisation = 0.8
	totalWeight    = 1_000_000
)

// Scheduler admits jobs in FIFO order, by their expected CPU demand. It is safe for concurrent use.
type Scheduler struct {
	usableCores float64
	// minWeight limits the number of concurrent jobs.
	minWeight int64
	weights   *semaphore.Weighted

	mu             sync.Mutex
	activeCount    int
	admissionCount int
	nextStart      time.Time
}

// NewScheduler returns a Scheduler that runs at most maxJobs at once.
func NewScheduler(maxJobs, coreCount int) *Scheduler {
	return &Scheduler{usableCores: maxUtilisation * float64(coreCount), minWeight: int64(totalWeight / maxJobs), weights: semaphore.NewWeighted(totalWeight)}
}

// Slot is an admitted job's share of the cores.
type Slot struct {
	scheduler      *Scheduler
	weight         int64
	admissionIndex int
	hadNeighbour   bool
}

// Admit waits until demandCores are free. A demand that exceeds the usable cores is admitted alone. Any two
// smaller ones are admitted together, and StaggerStart then limits their overlap to the end of one and the start of the other.
func (s *Scheduler) Admit(ctx context.Context, demandCores float64) (*Slot, error) {
	share := s.computeShare(demandCores)
	if share < 1 {
		share = min(share, 0.5)
	}
	return s.admitShare(ctx, share)
}

// Reserve is Admit for work that uses demandCores from start to end, so that staggering would not separate it from a neighbour's peak.
func (s *Scheduler) Reserve(ctx context.Context, demandCores float64) (*Slot, error) {
	return s.admitShare(ctx, s.computeShare(demandCores))
}

// HasCores reports whether demandCores are within the usable cores.
func (s *Scheduler) HasCores(demandCores float64) bool { return s.computeShare(demandCores) < 1 }

func (s *Scheduler) admitShare(ctx context.Context, share float64) (*Slot, error) {
	slot := &Slot{scheduler: s, weight: max(int64(share*totalWeight), s.minWeight)}
	if err := s.weights.Acquire(ctx, slot.weight); err != nil {
		return nil, context.Cause(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.activeCount++
	s.admissionCount++
	slot.admissionIndex, slot.hadNeighbour = s.admissionCount, s.activeCount > 1
	return slot, nil
}

func (s *Scheduler) computeShare(demandCores float64) float64 {
	return min(demandCores, s.usableCores) / s.usableCores
}

// StaggerStart delays work that will use demandCores for duration, so that work starts no faster than the cores can complete it.
// Trials of one scenario have their peak demand at the same offset, and would otherwise all have it at once.
// If the cores cannot carry two peaks, starts are also peakDuration apart, which is 0 if it is not known.
func (slot *Slot) StaggerStart(ctx context.Context, demandCores float64, duration, peakDuration time.Duration) error {
	s := slot.scheduler
	interval := time.Duration(s.computeShare(demandCores) * float64(duration))
	if !s.HasCores(2 * demandCores) {
		interval = max(interval, peakDuration)
	}
	s.mu.Lock()
	start := time.Now()
	if s.activeCount > 1 && start.Before(s.nextStart) {
		start = s.nextStart
	}
	s.nextStart = start.Add(interval)
	s.mu.Unlock()
	return wait.Sleep(ctx, time.Until(start))
}

// WasShared reports whether any other job has run since this one was admitted.
func (slot *Slot) WasShared() bool {
	s := slot.scheduler
	s.mu.Lock()
	defer s.mu.Unlock()
	return slot.hadNeighbour || s.admissionCount > slot.admissionIndex
}

// Release must be called exactly once.
func (slot *Slot) Release() {
	s := slot.scheduler
	s.mu.Lock()
	s.activeCount--
	s.mu.Unlock()
	s.weights.Release(slot.weight)
}
