package analysis

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/cachequake/cachequake/internal/record"
)

// PeakSpan is the time over which a peak rate is taken.
const PeakSpan = 500 * time.Millisecond

// interpolateAt reads a counter between its samples. It is false in a gap across which
// the counter moved, since the time of the change is unknown, and past the last sample.
func interpolateAt(s record.Series, at time.Duration) (int64, bool) {
	i := searchSamples(s, at)
	switch {
	case i == len(s):
		return 0, false
	case s[i].At == at:
		return s[i].Value, true
	case i == 0:
		return 0, s[0].Value == 0 || s[0].At <= record.MaxSampleGap
	}
	before, after := s[i-1], s[i]
	if after.At-before.At > record.MaxSampleGap && after.Value != before.Value {
		return 0, false
	}
	return int64(math.Round(interpolate(s, at))), true
}

// interpolate reads a counter off the straight lines between its samples, and is level beyond them.
func interpolate(s record.Series, at time.Duration) float64 {
	i := searchSamples(s, at)
	if i == 0 || i == len(s) {
		return float64(s[max(i-1, 0)].Value)
	}
	before, after := s[i-1], s[i]
	return float64(before.Value) + float64(after.Value-before.Value)*float64(at-before.At)/float64(after.At-before.At)
}

func searchSamples(s record.Series, at time.Duration) int {
	return sort.Search(len(s), func(i int) bool { return s[i].At >= at })
}

// isSampledAt reports whether a time lies between two samples that are close enough to be joined.
func isSampledAt(s record.Series, at time.Duration) bool {
	i := searchSamples(s, at)
	return i < len(s) && (s[i].At == at || i > 0 && s[i].At-s[i-1].At <= record.MaxSampleGap)
}

// sliceSeries returns the samples from from to until, or to the end if until is 0.
func sliceSeries(s record.Series, from, until time.Duration) record.Series {
	s = s[searchSamples(s, from):]
	if until > 0 {
		s = s[:searchSamples(s, until+1)]
	}
	return s
}

// computeIncrease is how much a counter grew from from to until, or to the end if until is 0.
func computeIncrease(s record.Series, from, until time.Duration) (float64, bool) {
	if len(s) < 2 {
		return 0, false
	}
	first, firstKnown := int64(0), true
	if from > 0 {
		first, firstKnown = interpolateAt(s, from)
	}
	last, lastKnown := s[len(s)-1].Value, true
	if until > 0 {
		last, lastKnown = interpolateAt(s, until)
	}
	return float64(last - first), firstKnown && lastKnown
}

// computePeakRate is a counter's highest rate a second over any PeakSpan. The span is exact, whenever the samples
// came: a shorter one would inflate a burst, and a longer one could take in two.
func computePeakRate(s record.Series, from, until time.Duration) (float64, bool) {
	return computePeakRateOver(PeakSpan, s, from, until)
}

func computePeakRateOver(span time.Duration, s record.Series, from, until time.Duration) (float64, bool) {
	inside := slices.Clone(sliceSeries(s, from, until))
	if value, known := interpolateAt(s, from); known {
		inside = slices.Insert(inside, 0, record.Sample{At: from, Value: value})
	}
	if until > 0 {
		span = min(span, until-from)
		if value, known := interpolateAt(s, until); known {
			inside = append(inside, record.Sample{At: until, Value: value})
		}
	}
	if len(inside) < 2 || inside[0].At == inside[len(inside)-1].At {
		return 0, false
	}
	var peak float64
	for _, sample := range inside { // the steepest span begins or ends at a sample
		value := float64(sample.Value)
		peak = max(peak, interpolate(inside, sample.At+span)-value, value-interpolate(inside, sample.At-span))
	}
	return peak / span.Seconds(), true
}
