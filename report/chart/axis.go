package chart

import (
	"math"
	"slices"
)

// Axis is shared by a column's panels. It grows to hold their data.
type Axis struct {
	// Min and Max are the least range.
	Min, Max float64
	// Log makes the scale logarithmic. Values below Min, which must be positive, are drawn at Min.
	Log bool
	// Format writes a tick's label. Without it and without Ticks, the axis is not drawn.
	Format func(float64) string
	// Ticks replace the automatic ones.
	Ticks []Tick
	// Label is written under a horizontal axis.
	Label string
}

// Tick is a labelled place on an axis.
type Tick struct {
	At    float64
	Label string
}

func (a *Axis) include(v float64) {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return
	}
	a.Max = max(a.Max, v)
	if !a.Log {
		a.Min = min(a.Min, v)
	}
}

// computeTicks gives a flat or empty axis a range, and chooses up to about most ticks.
func (a *Axis) computeTicks(maxCount int) {
	if a.Max <= a.Min {
		a.Max = a.Min + 1
	}
	if !a.Log && a.Min > 0 && a.Min < a.Max/2 {
		a.Min = 0 // cutting off so little would only mislead
	}
	if a.Ticks != nil || a.Format == nil {
		return
	}
	if a.Log {
		low, high := math.Ceil(math.Log10(a.Min)-1e-9), math.Log10(a.Max)+1e-9
		for power := low; power <= high; power += math.Max(math.Ceil((high-low)/float64(maxCount)), 1) {
			a.Ticks = append(a.Ticks, Tick{math.Pow(10, power), a.Format(math.Pow(10, power))})
		}
		return
	}
	roughStep := (a.Max - a.Min) / float64(maxCount)
	decade := math.Pow(10, math.Floor(math.Log10(roughStep)))
	steps := []float64{decade, 2 * decade, 5 * decade, 10 * decade}
	step := steps[slices.IndexFunc(steps, func(step float64) bool { return step >= roughStep*(1-1e-9) })]
	for i := int(math.Ceil(a.Min/step - 1e-9)); float64(i)*step <= a.Max+step*1e-9; i++ {
		a.Ticks = append(a.Ticks, Tick{float64(i) * step, a.Format(float64(i) * step)})
	}
}

// share is how far along the axis a value lies, from 0 to 1.
func (a *Axis) share(v float64) float64 {
	v = min(max(v, a.Min), a.Max)
	if a.Log {
		return math.Log(v/a.Min) / math.Log(a.Max/a.Min)
	}
	return (v - a.Min) / (a.Max - a.Min)
}
