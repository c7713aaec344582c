package schedule

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/cachequake/cachequake/scenarios"
)

// arrivals yields a stream's due times. The area under the rate curve is the expected number of requests so far, and a
// request is due whenever that area has grown by one (even) or by an exponential sample (Poisson). This is exact on
// ramps too.
type arrivals struct {
	segments      []segment
	completedArea float64 // the total area of the completed segments
	area          float64 // at which the next request is due
	step          func() float64
}

// segment is an interval, in seconds, over which the rate is linear.
type segment struct{ from, until, rate, slope float64 }

func (s segment) area() float64 {
	length := s.until - s.from
	return (s.rate + s.slope*length/2) * length
}

// solveTime solves rate*t + slope*t*t/2 = area, in the form that is numerically stable as the slope nears 0.
func (s segment) solveTime(area float64) float64 {
	if area <= 0 {
		return s.from
	}
	return s.from + 2*area/(s.rate+math.Sqrt(max(0, s.rate*s.rate+2*s.slope*area)))
}

func newArrivals(stream scenarios.Stream, duration time.Duration, random *rand.Rand) *arrivals {
	a := &arrivals{segments: buildSegments(stream, duration), step: func() float64 { return 1 }}
	if stream.Arrivals == scenarios.Poisson {
		a.step = random.ExpFloat64
		a.area = a.step()
	}
	return a
}

func buildSegments(stream scenarios.Stream, duration time.Duration) []segment {
	from, until := stream.From.Seconds(), duration.Seconds()
	if stream.Until != nil {
		until = min(until, stream.Until.Seconds())
	}
	points := stream.Ramp
	if len(points) == 0 {
		points = []scenarios.RampPoint{{Rate: stream.Rate}}
	}
	var clipped []segment
	addSegment := func(s segment) {
		start := max(s.from, from)
		s = segment{from: start, until: min(s.until, until), rate: s.rate + s.slope*(start-s.from), slope: s.slope}
		if s.from < s.until {
			clipped = append(clipped, s)
		}
	}
	last := scenarios.RampPoint{Rate: points[0].Rate}
	for _, point := range points {
		if length := (point.At - last.At).Seconds(); length > 0 {
			addSegment(segment{last.At.Seconds(), point.At.Seconds(), last.Rate, (point.Rate - last.Rate) / length})
		}
		last = point
	}
	addSegment(segment{from: last.At.Seconds(), until: until, rate: last.Rate})
	return clipped
}

// epsilon keeps rounding error from adding an extra request to a segment.
const epsilon = 1e-6

func (a *arrivals) next() (time.Duration, bool) {
	for len(a.segments) > 0 {
		current := a.segments[0]
		if areaInSegment := a.area - a.completedArea; areaInSegment < current.area()-epsilon {
			a.area += a.step()
			return min(secondsToDuration(current.solveTime(areaInSegment)), secondsToDuration(current.until)-1), true
		}
		a.completedArea += current.area()
		a.segments = a.segments[1:]
	}
	return 0, false
}

func secondsToDuration(seconds float64) time.Duration {
	return time.Duration(math.Round(seconds * 1e9))
}
