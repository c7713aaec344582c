package external

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/scenarios"
)

// recordingEditor records the TTLs that are resumed.
type recordingEditor struct {
	backend.KeyEditor
	ttlMillis map[string]int64
}

func (r recordingEditor) ResumeTTLs(_ context.Context, _ time.Time, entries []backend.PausedEntry) error {
	for _, entry := range entries {
		r.ttlMillis[entry.Name] = entry.TTL.Milliseconds()
	}
	return nil
}

func newPausedEntry(name string, ttlMillis int64) backend.PausedEntry {
	return backend.PausedEntry{CacheKey: backend.CacheKey{Name: name}, TTL: time.Duration(ttlMillis) * time.Millisecond}
}

func TestResumeShiftsPeakExpiry(t *testing.T) {
	editor := recordingEditor{ttlMillis: map[string]int64{}}
	paused := &pausedTTLs{cache: &cache{KeyEditor: editor, keyTemplate: "row:{key}"}}
	for name, millis := range map[string]int64{
		"row:early": 1000, "row:a": 600_000, "row:b": 600_400, "row:c": 600_900, "row:after": 602_000, "row:late": 700_000, "session": 3000,
	} {
		paused.Entries = append(paused.Entries, newPausedEntry(name, millis))
	}
	scenario := &scenarios.Scenario{
		Duration: scenarios.Duration(5 * time.Second), Cache: scenarios.Cache{TTL: scenarios.Duration(time.Second)},
		Target: &scenarios.Target{}, Audit: scenarios.AuditSetup{ShiftTTLsTo: 2 * time.Second},
	}
	var warmUpStats record.WarmUp
	origin := time.Now().Add(time.Minute)
	if err := paused.resume(t.Context(), origin, scenario, &warmUpStats); err != nil {
		t.Fatal(err)
	}
	if !warmUpStats.Shifted || warmUpStats.Factor != 1 || warmUpStats.PeakExpiring != 3 || warmUpStats.Due != 4 {
		t.Errorf("warmUpStats = %+v", warmUpStats)
	}
	want := map[string]int64{"row:early": 66_000, "row:a": 2000, "row:b": 2400, "row:c": 2900, "row:after": 4000, "row:late": 102_000, "session": 3000}
	if got := editor.ttlMillis; !maps.Equal(got, want) {
		t.Errorf("milliseconds from 0s to each expiry: %v, want %v", got, want)
	}
}

func TestSummariseTTLsComputesScaleFactor(t *testing.T) {
	for _, c := range []struct {
		ttlMillis []int64
		keepTTLs  bool
		want      float64
	}{
		{[]int64{400_000, 400_000, 400_000}, false, 0.01},
		{[]int64{200_000, 400_000, 900_000}, false, 0.01},
		{[]int64{2000, 4400, 6000}, false, 1}, // jitter about CACHE_TTL_MS
		{[]int64{1000, 1000, 1000}, false, 1},
		{[]int64{400_000}, true, 1},
	} {
		paused := &pausedTTLs{cache: &cache{keyTemplate: "row:{key}"}}
		paused.Entries = slices.Repeat([]backend.PausedEntry{newPausedEntry("lock:1", 1)}, 3)
		for _, ttl := range c.ttlMillis {
			paused.Entries = append(paused.Entries, newPausedEntry("row:1", ttl))
		}
		var warmUpStats record.WarmUp
		paused.summariseTTLs(&scenarios.Scenario{Cache: scenarios.Cache{TTL: scenarios.Duration(4 * time.Second)}, Target: &scenarios.Target{KeepTTLs: c.keepTTLs}}, &warmUpStats)
		if warmUpStats.Factor != c.want {
			t.Errorf("%v: factor %v, want %v", c.ttlMillis, warmUpStats.Factor, c.want)
		}
	}
}
