// Package report renders the conclusions of internal/analysis: for the terminal, and as Markdown,
// HTML, charts, JSON, JUnit and CSV. It decides nothing, so the formats cannot disagree.
package report

import (
	"slices"

	"github.com/cachequake/cachequake/internal/analysis"
	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/strategies"
)

// Report renders one run.
type Report struct {
	*analysis.Analysis
	// catalogue holds the mitigations' costs and advice.
	catalogue strategies.Catalogue
}

// New analyses a run, which need not be complete.
func New(run *record.Run, catalogue strategies.Catalogue) *Report {
	return &Report{analysis.Analyse(run), catalogue}
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}
