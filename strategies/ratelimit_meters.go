package strategies

import (
	"math"
	"time"
)

type limit struct {
	rate, burst float64
	window      time.Duration
}

func (l limit) divideAmong(instanceCount int) limit {
	return limit{rate: l.rate / float64(instanceCount), burst: l.burst / float64(instanceCount), window: l.window}
}

func (l limit) loadsPerWindow() int { return max(int(math.Round(l.rate*l.window.Seconds())), 1) }

// interval is the time between loads at the steady rate.
func (l limit) interval() time.Duration { return time.Duration(float64(time.Second) / l.rate) }

// burstTolerance is how far a bucket lets loads run ahead of the steady rate.
func (l limit) burstTolerance() time.Duration {
	return time.Duration(min(max(l.burst-1, 0)*float64(l.interval()), float64(Forever/4)))
}

// A meter decides whether to admit a load that arrives at now, measured from the origin, and after what delay.
type meter interface {
	admitLoad(now time.Duration, l limit) (delay time.Duration, ok bool)
}

func newMeter(algorithm string) meter {
	switch algorithm {
	case "fixed-window":
		return &fixedWindow{}
	case "sliding-window":
		return &slidingWindow{}
	default:
		return &bucket{leaky: algorithm == "leaky-bucket", next: math.MinInt64}
	}
}

type fixedWindow struct {
	index time.Duration
	count int
}

func (w *fixedWindow) admitLoad(now time.Duration, l limit) (time.Duration, bool) {
	if index := now / l.window; index != w.index {
		w.index, w.count = index, 0
	}
	if w.count >= l.loadsPerWindow() {
		return 0, false
	}
	w.count++
	return 0, true
}

type slidingWindow struct{ admitted []time.Duration }

func (w *slidingWindow) admitLoad(now time.Duration, l limit) (time.Duration, bool) {
	for len(w.admitted) > 0 && w.admitted[0] <= now-l.window {
		w.admitted = w.admitted[1:]
	}
	if len(w.admitted) >= l.loadsPerWindow() {
		return 0, false
	}
	w.admitted = append(w.admitted, now)
	return 0, true
}

// bucket implements the token and leaky buckets, which admit the same loads. Each load is scheduled at the steady rate,
// and is rejected if that time is more than burstTolerance away. A token bucket admits it immediately, and a leaky
// bucket delays it until that time.
type bucket struct {
	leaky bool
	next  time.Duration
}

func (b *bucket) admitLoad(now time.Duration, l limit) (time.Duration, bool) {
	scheduledAt := max(b.next, now)
	if scheduledAt-now > l.burstTolerance() {
		return 0, false
	}
	b.next = scheduledAt + l.interval()
	if b.leaky {
		return scheduledAt - now, true
	}
	return 0, true
}
