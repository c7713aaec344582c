package scenarios

import "sort"

// RateAt is the stream's QPS at an offset from the start. It is 0 for a trace replayed at its timestamps.
func (s Stream) RateAt(at Duration) float64 {
	if at < s.From || s.Until != nil && at >= *s.Until {
		return 0
	}
	next := sort.Search(len(s.Ramp), func(i int) bool { return s.Ramp[i].At > at })
	switch {
	case len(s.Ramp) == 0:
		return s.Rate
	case next == 0:
		return s.Ramp[0].Rate
	case next == len(s.Ramp):
		return s.Ramp[next-1].Rate
	}
	a, b := s.Ramp[next-1], s.Ramp[next]
	return a.Rate + (b.Rate-a.Rate)*float64(at-a.At)/float64(b.At-a.At)
}

// PeakRate is the maximum combined QPS of the streams.
// Traces replayed at their timestamps are not counted.
func (s *Scenario) PeakRate() float64 {
	// The sum is piecewise linear, so it peaks at a breakpoint or just before one.
	breakpoints := []Duration{s.Duration}
	for _, stream := range s.Traffic {
		breakpoints = append(breakpoints, stream.From)
		if stream.Until != nil {
			breakpoints = append(breakpoints, *stream.Until)
		}
		for _, point := range stream.Ramp {
			breakpoints = append(breakpoints, point.At)
		}
	}
	peak := 0.0
	for _, breakpoint := range breakpoints {
		peak = max(peak, s.RateAt(breakpoint-1), s.RateAt(breakpoint))
	}
	return peak
}

// RateAt is the rate of all the streams together at one time.
func (s *Scenario) RateAt(at Duration) float64 {
	if s.Duration != 0 && at > s.Duration {
		return 0
	}
	sum := 0.0
	for _, stream := range s.Traffic {
		sum += stream.RateAt(at)
	}
	return sum
}

// Scaled returns a copy with every stream's rate, and every timed trace's speed, multiplied by factor.
func (s *Scenario) Scaled(factor float64) *Scenario {
	scaled := s.Clone()
	for i := range scaled.Traffic {
		stream := &scaled.Traffic[i]
		stream.Rate *= factor
		for j := range stream.Ramp {
			stream.Ramp[j].Rate *= factor
		}
		if stream.Trace != nil {
			stream.Trace.Speed *= factor
		}
	}
	return scaled
}

// KeepsTraceTimes reports whether the stream is a trace that is replayed at its timestamps, not at a set rate.
func (s Stream) KeepsTraceTimes() bool { return s.Trace != nil && s.Rate == 0 && len(s.Ramp) == 0 }
