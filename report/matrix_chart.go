package report

import (
	"slices"

	"github.com/cachequake/cachequake/internal/analysis"
	"github.com/cachequake/cachequake/report/chart"
)

const slowNote = "A time in place of the success rate is the p99 of a strategy that misses the SLO on latency alone. A stream's name marks its success rate in its worst window, where the overall rate hides it."

// cellStyle is how the matrix shows a classification. Only those with a meaning go in the legend.
type cellStyle struct {
	classification analysis.Classification
	word, meaning  string
	color          chart.Color
}

func listCellStyles() []cellStyle {
	return []cellStyle{
		{analysis.Cures, "cures", "meets the SLO, and is safe to ship", chart.Blue},
		{analysis.MeetsSLO, "meets", "safe, where doing nothing was not seen to fail", chart.Sky},
		{analysis.Unsafe, "unsafe", "meets it, but overloads the database or grows stale", chart.Pink.Tint(0.45)},
		{analysis.Helps, "helps", "better, but misses it", chart.Sky.Tint(0.55)},
		{analysis.SparesDatabase, "DB only", "spares the database, not users", chart.Olive.Tint(0.3)},
		{analysis.Harms, "harms", "worse than doing nothing", chart.Red},
		{analysis.WrongResults, "wrong", "returns wrong data", chart.Wine},
		{analysis.NoHelp, "no help", "", chart.Mist.Tint(0.5)},
		{analysis.MissesSLO, "fails", "", chart.Silver},
	}
}

func buildMatrixChart(m *analysis.Matrix, title string) *chart.HeatMap {
	h := &chart.HeatMap{Values: [2]string{"success", "DB QPS"}, Heading: chart.Heading{
		Title:    title,
		Subtitle: "Each strategy (row) against each cache failure (column), compared with doing nothing.",
		Footnote: "Success is the share of users' requests that got a correct, timely response. " + slowNote +
			" DB QPS is the change in the database's peak demand, left blank where it is within noise.",
	}}
	for _, a := range m.Runs {
		h.Columns = append(h.Columns, chart.HeatColumn{Name: a.Run.Scenario.Name, About: a.Run.Scenario.About})
		for _, caveat := range (&Report{Analysis: a}).describeTrialCaveats() {
			h.Footnote += " " + a.Run.Scenario.Name + ": " + caveat
		}
	}
	for i, r := range m.Rows {
		row := chart.HeatRow{Label: r.Sample.Name, Highlighted: r == m.Best}
		if i > 0 && r.Group() != m.Rows[i-1].Group() {
			row.Section = []string{"", "ONE MITIGATION", "COMBINATIONS"}[r.Group()]
		}
		for j, s := range r.In {
			row.Cells = append(row.Cells, newHeatmapCell(m.Runs[j], s, r.Classifications[j]))
		}
		h.Rows = append(h.Rows, row)
	}
	for _, cellStyle := range listCellStyles() {
		if cellStyle.meaning != "" && slices.ContainsFunc(m.Rows, func(r *analysis.MatrixRow) bool { return r.Count(cellStyle.classification) > 0 }) {
			h.Legend = append(h.Legend, chart.Key{Label: cellStyle.word + ": " + cellStyle.meaning, Color: cellStyle.color, Shape: chart.Area})
		}
	}
	return h
}

func newHeatmapCell(a *analysis.Analysis, s *analysis.Strategy, classification analysis.Classification) chart.HeatCell {
	if s == nil {
		return chart.HeatCell{Text: "not run", Color: chart.White, Muted: true}
	}
	base := a.Baseline()
	i := slices.IndexFunc(listCellStyles(), func(cellStyle cellStyle) bool { return cellStyle.classification == classification })
	if i < 0 {
		return chart.HeatCell{Text: string(analysis.Inconclusive), Color: chart.Yellow.Tint(0.3)}
	}
	c := chart.HeatCell{Text: listCellStyles()[i].word, Color: listCellStyles()[i].color, Muted: classification == analysis.NoHelp}
	c.Values[0] = formatMetricText(s, analysis.MetricGoodput)
	if a.MeetsGoodput(s) && s.Median(analysis.MetricP99) > a.SLOMillis() {
		c.Values[0] = formatMetricText(s, analysis.MetricP99)
	}
	if breaches := s.SLO.Breaches; len(breaches) > 0 && a.MeetsGoodput(s) && breaches[0].Reason == analysis.ErrorRate {
		c.Values[0] = breaches[0].Stream + " " + formatPercent(1-breaches[0].Share())
	}
	if base != nil {
		c.Values[1] = loadChange(base.Metrics[analysis.MetricDemandPeak], s.Metrics[analysis.MetricDemandPeak])
	}
	return c
}

// loadChange gives every fall as a percentage, so that a column of them can be compared at a glance.
func loadChange(from, to analysis.Samples) string {
	switch {
	case from.Exceeds(to, analysis.DemandEffect()):
		return "-" + formatReduction(from.Median(), to.Median())
	case to.Exceeds(from, analysis.DemandEffect()):
		return formatChange(from.Median(), to.Median())
	}
	return ""
}
