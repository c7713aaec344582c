package strategies

import (
	"math"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
)

// hasAnyMitigation reports whether the strategy has any of these mitigations.
func (o Observations) hasAnyMitigation(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(o.Mitigations, name) })
}

// newFixedAdvice returns an Advice function for text that needs no measurement from the trial.
func newFixedAdvice(text string) func(Observations) string {
	return func(Observations) string { return text }
}

// formatRounded rounds to an integer from 10 up, and to two significant digits below that.
func formatRounded(value float64) string {
	if math.Abs(value) >= 10 {
		return humanize.Commaf(math.Round(value))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 2, 64), 64)
	return humanize.Commaf(rounded)
}
