package dbproxy

import (
	"cmp"
	"slices"
	"sync"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/scenarios"
)

const (
	maxFingerprints      = 200
	maxDistinctArguments = 4096
)

// counter counts a trial's chargeable statements by fingerprint.
type counter struct {
	mu                sync.Mutex
	audit             scenarios.AuditSetup
	inWarmUp, inTrial bool
	entries           map[string]*counterEntry
}

type counterEntry struct {
	record.Query
	argumentHashes map[uint64]struct{}
}

// add counts an execution, and reports whether it is exempt from the capacity.
func (c *counter) add(executed backend.Statement) (isExempt bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fingerprint := executed.Fingerprint
	isExempt = fingerprint != record.OtherQueries && slices.Contains(c.audit.ExemptQueries, fingerprint)
	if !c.inWarmUp && !c.inTrial { // so that a service's migrations do not use up maxFingerprints
		return isExempt
	}
	if c.entries[fingerprint] == nil && len(c.entries) >= maxFingerprints && !isExempt {
		fingerprint = record.OtherQueries
	}
	entry := c.entries[fingerprint]
	if entry == nil {
		entry = &counterEntry{record.Query{Fingerprint: fingerprint, Exempt: isExempt}, map[uint64]struct{}{}}
		c.entries[fingerprint] = entry
	}
	if !c.inTrial {
		entry.WarmUpCount++
		return isExempt
	}
	entry.Count++
	if c.audit.SampleQueries && len(entry.argumentHashes) < maxDistinctArguments {
		entry.argumentHashes[executed.ArgumentHash] = struct{}{}
		entry.DistinctArguments = len(entry.argumentHashes)
	}
	return isExempt
}

func (c *counter) update(mutate func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	mutate()
}

// ResetQueries discards the counts by fingerprint, and applies a trial's exemptions from now on.
func (p *Proxy) ResetQueries(audit scenarios.AuditSetup) {
	c := &p.counter
	c.update(func() { c.audit, c.inWarmUp, c.inTrial, c.entries = audit, false, false, map[string]*counterEntry{} })
}

// CountWarmUp counts the statements from now until stop is called as Query.WarmUpCount, replacing any earlier count.
func (p *Proxy) CountWarmUp() (stop func()) {
	c := &p.counter
	c.update(func() {
		c.inWarmUp = true
		clear(c.entries)
	})
	return func() { c.update(func() { c.inWarmUp = false }) }
}

// CountTrial counts the statements from now until stop is called as Query.Count.
func (p *Proxy) CountTrial() (stop func()) {
	c := &p.counter
	c.update(func() { c.inTrial = true })
	return func() { c.update(func() { c.inTrial = false }) }
}

// Queries returns the counts by fingerprint, the most frequent first.
func (p *Proxy) Queries() (queries []record.Query) {
	p.counter.update(func() {
		for _, entry := range p.counter.entries {
			queries = append(queries, entry.Query)
		}
	})
	slices.SortFunc(queries, func(a, b record.Query) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(b.WarmUpCount, a.WarmUpCount), cmp.Compare(a.Fingerprint, b.Fingerprint))
	})
	return queries
}
