package chart

import (
	"slices"
	"testing"
)

func TestLabelsDoNotOverlapOrLeaveThePanel(t *testing.T) {
	for _, c := range []struct{ ends, want []float64 }{
		{[]float64{300, 900}, []float64{200, 700}},
		{[]float64{10, 20}, []float64{0, 114}},
		{[]float64{950, 950}, []float64{686, 800}},
	} {
		if got := alignValues(c.ends, []float64{100, 200}, 0, 1000); !slices.Equal(got, c.want) {
			t.Errorf("marks at %v: labels at %v, want %v", c.ends, got, c.want)
		}
	}
}
