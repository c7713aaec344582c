package checker

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/cachequake/cachequake/internal/dataset"
	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/targets"
)

func TestCorrectServiceHasNoFalsePositives(t *testing.T) {
	type pending struct {
		call    targets.Call
		applied bool
	}
	rapid.Check(t, func(t *rapid.T) {
		incrementsVersion, upserts := rapid.Bool().Draw(t, "counts"), rapid.Bool().Draw(t, "upserts")
		c, now := NewUnordered(rows), time.Duration(0)
		stored, exists := newRowResponse(present, dataset.FirstVersion), true
		var inFlight []*pending
		drawWrite := func() *pending {
			if len(inFlight) == 0 {
				t.Skip()
			}
			return rapid.SampledFrom(inFlight).Draw(t, "write")
		}
		t.Repeat(map[string]func(*rapid.T){
			"begin": func(t *rapid.T) {
				op := rapid.SampledFrom([]scenarios.Op{scenarios.Update, scenarios.Update, scenarios.Update, scenarios.Delete}).Draw(t, "op")
				inFlight = append(inFlight, &pending{call: targets.Call{Op: op, Version: c.BeginWrite(op, present)}})
			},
			"apply": func(*rapid.T) {
				switch w, before := drawWrite(), stored.Version; {
				case w.applied:
				case w.call.Op == scenarios.Delete:
					w.applied, exists = true, false
				default:
					w.applied, exists, stored = true, exists || upserts, newRowResponse(present, w.call.Version)
					if incrementsVersion {
						stored.Version = before + 1
					}
				}
			},
			"acknowledge": func(*rapid.T) {
				if w := drawWrite(); w.applied {
					c.CheckWrite(present, &w.call, targets.OK, now)
					inFlight = slices.DeleteFunc(inFlight, func(other *pending) bool { return other == w })
				}
			},
			"": func(t *rapid.T) {
				now++
				response := stored
				if !exists {
					response = notFound
				}
				if result := c.checkRead(present, response, now); result.Outcome != record.Fresh {
					t.Fatalf("the current row has outcome %v, want fresh", result.Outcome)
				}
			},
		})
	})
}

func TestUnorderedCheckerDetectsStaleReads(t *testing.T) {
	c := NewUnordered(rows)
	c.checkWrite(present, write{scenarios.Update, targets.OK, 2})
	c.checkWrite(present, write{scenarios.Update, targets.OK, 5})
	c.checkWrite(present, write{scenarios.Delete, targets.OK, 9})
	for version, want := range map[int64]CheckResult{1: {Outcome: record.Stale, StaleBy: 8}, 2: {Outcome: record.Stale, StaleBy: 5}, 3: {Outcome: record.Stale, StaleBy: 1}, 4: {Outcome: record.Wrong}} {
		if got := c.checkRead(present, newRowResponse(present, version), 10); got != want {
			t.Errorf("version %d: %+v, want %+v", version, got, want)
		}
	}
}
