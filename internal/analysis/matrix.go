package analysis

import (
	"cmp"
	"slices"

	"github.com/cachequake/cachequake/internal/record"
)

// Cures is the classification, in a Matrix, of a safe strategy in a scenario where the baseline was seen to be unsafe.
const Cures Classification = "cures"

// Matrix is several strategies in several scenarios.
type Matrix struct {
	Runs []*Analysis
	// Rows that cure the same things are next to each other, so that a chart falls into blocks.
	Rows []*MatrixRow
	// Best is nil if no strategy is safe in any scenario.
	Best *MatrixRow
}

// MatrixRow is one strategy in every scenario.
type MatrixRow struct {
	// Sample is the strategy in any one of them.
	Sample *Strategy
	// In has nil, and Classifications has "", where it was not run.
	In              []*Strategy
	Classifications []Classification
}

// NewMatrix makes a column of each run.
func NewMatrix(runs []*record.Run) *Matrix {
	m := &Matrix{}
	for column, run := range runs {
		a := Analyse(run)
		m.Runs = append(m.Runs, a)
		for _, s := range a.Strategies {
			i := slices.IndexFunc(m.Rows, func(r *MatrixRow) bool { return r.Sample.Name == s.Name })
			if i < 0 {
				i, m.Rows = len(m.Rows), append(m.Rows, &MatrixRow{s, make([]*Strategy, len(runs)), make([]Classification, len(runs))})
			}
			m.Rows[i].In[column], m.Rows[i].Classifications[column] = s, a.classifyInMatrix(s)
		}
	}
	slices.SortStableFunc(m.Rows, func(a, b *MatrixRow) int {
		order := cmp.Compare(a.Group(), b.Group())
		for _, classification := range []Classification{Cures, MeetsSLO, Unsafe, Helps, SparesDatabase} {
			order = cmp.Or(order, slices.CompareFunc(a.Classifications, b.Classifications, func(x, y Classification) int {
				return cmp.Compare(boolToFloat(x != classification), boolToFloat(y != classification))
			}))
		}
		return order
	})
	m.Best = m.findBest()
	return m
}

func (a *Analysis) classifyInMatrix(s *Strategy) Classification {
	if s.Safe() && a.BaselineFails() {
		return Cures
	}
	return a.Classify(s)
}

// BaselineFails reports whether the baseline was seen to miss the SLO or to overload the database, so that there is something to cure.
func (a *Analysis) BaselineFails() bool {
	base := a.Baseline()
	return base != nil && (base.SLO.Result == Missed || base.OverloadsDatabase())
}

// Group is 0 for no mitigation, 1 for a single one and 2 for a combination.
func (r *MatrixRow) Group() int { return min(len(r.Sample.Trials[0].Mitigations), 2) }

// Count is the number of scenarios in which the strategy has one of these classifications.
func (r *MatrixRow) Count(classifications ...Classification) int {
	return len(filter(r.Classifications, func(s Classification) bool { return slices.Contains(classifications, s) }))
}

// SafeCount is the number of scenarios in which the strategy is safe.
func (r *MatrixRow) SafeCount() int { return r.Count(Cures, MeetsSLO) }

// findBest returns the one that is safe most often, is clearly beaten on goodput least often, and is then the simplest.
func (m *Matrix) findBest() *MatrixRow {
	candidates := filter(m.Rows, func(r *MatrixRow) bool { return r.SafeCount() > 0 && r.Count(WrongResults) == 0 })
	if len(candidates) == 0 {
		return nil
	}
	countLosses := func(r *MatrixRow) (losses int) {
		for i, s := range r.In {
			for _, competitor := range candidates {
				if other := competitor.In[i]; s == nil || !s.Conclusive || other != nil && other.Conclusive && m.Runs[i].FailsMore(s, other) {
					losses++
				}
			}
		}
		return losses
	}
	return slices.MinFunc(candidates, func(a, b *MatrixRow) int {
		return cmp.Or(cmp.Compare(b.SafeCount(), a.SafeCount()), cmp.Compare(countLosses(a), countLosses(b)), compareComplexity(a.Sample, b.Sample))
	})
}
