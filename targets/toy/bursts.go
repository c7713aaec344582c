package toy

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/cachequake/cachequake/internal/dataset"
	"github.com/cachequake/cachequake/internal/record"
)

// burstTracker groups an instance's overlapping loads of each hot key into bursts.
type burstTracker struct {
	rows               dataset.Set
	startRank, endRank int64

	mu       sync.Mutex
	active   map[string]*activeBurst
	finished []burstSpan
}

// burstSpan is a load burst in wall-clock time, which is comparable across instances.
type burstSpan struct {
	Key          string
	Began, Ended time.Time
	Loads        int64
}

type activeBurst struct {
	burstSpan
	inFlight int
}

// beginLoad records the start of a load. It returns false, and records nothing, unless key is hot.
func (t *burstTracker) beginLoad(key string) bool {
	id, _ := parseID(key)
	if rank, isPresent := t.rows.Rank(id); !isPresent || rank < t.startRank || rank >= t.endRank {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	burst := t.active[key]
	if burst == nil {
		burst = &activeBurst{burstSpan: burstSpan{Key: key, Began: time.Now()}}
		t.active[key] = burst
	}
	burst.Loads++
	burst.inFlight++
	return true
}

func (t *burstTracker) endLoad(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	burst := t.active[key]
	if burst.inFlight--; burst.inFlight == 0 {
		burst.Ended = time.Now()
		t.finished = append(t.finished, burst.burstSpan)
		delete(t.active, key)
	}
}

// snapshot returns every burst, including the active ones.
func (t *burstTracker) snapshot() []burstSpan {
	t.mu.Lock()
	defer t.mu.Unlock()
	spans := slices.Clone(t.finished)
	for _, burst := range t.active {
		burst.Ended = time.Now()
		spans = append(spans, burst.burstSpan)
	}
	return spans
}

// fillLag is how long after a load ends a miss can still result from the same expiry:
// the time for the row to reach Redis, and for a lock's waiter to repeat its lookup.
const fillLag = 50 * time.Millisecond

// mergeBursts merges all the instances' spans, and omits those that began before origin.
func mergeBursts(spans []burstSpan, origin time.Time) []record.LoadBurst {
	slices.SortFunc(spans, func(a, b burstSpan) int { return cmp.Or(a.Began.Compare(b.Began), cmp.Compare(a.Key, b.Key)) })
	var merged []record.LoadBurst
	lastIndex := map[string]int{}
	for _, s := range spans {
		began, ended := s.Began.Sub(origin), s.Ended.Sub(origin)
		if began < 0 {
			continue
		}
		if i, isSeen := lastIndex[s.Key]; isSeen && began <= merged[i].Ended+fillLag {
			merged[i].Ended = max(merged[i].Ended, ended)
			merged[i].Loads += s.Loads
			continue
		}
		lastIndex[s.Key] = len(merged)
		merged = append(merged, record.LoadBurst{Key: s.Key, Began: began, Ended: ended, Loads: s.Loads})
	}
	return merged
}
