package toy

import (
	"slices"
	"testing"
	"time"

	"github.com/cachequake/cachequake/internal/record"
)

func TestMergeBurstsJoinsLoadsOfOneExpiry(t *testing.T) {
	const ms = time.Millisecond
	origin := time.Now()
	newSpan := func(key string, began, ended time.Duration, loads int64) burstSpan {
		return burstSpan{key, origin.Add(began), origin.Add(ended), loads}
	}
	got := mergeBursts([]burstSpan{
		newSpan("a", 3000*ms, 3300*ms, 1),
		newSpan("a", -500*ms, -400*ms, 1), // warm-up
		newSpan("a", 1000*ms, 1900*ms, 100),
		newSpan("b", 1100*ms, 1400*ms, 7),
		newSpan("a", 1010*ms, 1400*ms, 90),
		newSpan("a", 1910*ms, 2000*ms, 1), // missed just before the fill
	}, origin)
	want := []record.LoadBurst{
		{Key: "a", Began: 1000 * ms, Ended: 2000 * ms, Loads: 191},
		{Key: "b", Began: 1100 * ms, Ended: 1400 * ms, Loads: 7},
		{Key: "a", Began: 3000 * ms, Ended: 3300 * ms, Loads: 1},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
