package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cachequake/cachequake/internal/analysis"
	"github.com/cachequake/cachequake/internal/record"
)

// WriteMatrix prints the matrix, and saves matrix.png, matrix.md and matrix.csv in dir. Each run is a column.
func WriteMatrix(dir string, runs []*record.Run, out io.Writer) error {
	m := analysis.NewMatrix(runs)
	if len(m.Rows) == 0 {
		return errors.New("the matrix has no trial to report on")
	}
	b := overview{name: "matrix", headline: formatMatrixHeadline(m), explanations: describeMatrix(m), table: buildMatrixTable(m)}
	b.chartImage = buildMatrixChart(m, b.headline)
	b.print(out)
	return b.write(dir, output{"matrix.csv", func() ([]byte, error) { return encodeMatrixCSV(m) }})
}

func listSingleMitigations(m *analysis.Matrix) []*analysis.MatrixRow {
	return filter(m.Rows, func(r *analysis.MatrixRow) bool { return r.Group() == 1 })
}

// selectBestVerb claims a fix only where the baseline failed.
func selectBestVerb(m *analysis.Matrix) string {
	if m.Best.Count(analysis.MeetsSLO) == 0 {
		return "cures"
	}
	return "is safe in"
}

func formatMatrixHeadline(m *analysis.Matrix) string {
	if m.Best == nil {
		return "No strategy cures any scenario"
	}
	safeCount := m.Best.SafeCount()
	scope := fmt.Sprintf("%s %d of %s", selectBestVerb(m), safeCount, formatCount(len(m.Runs), "scenario"))
	if safeCount == len(m.Runs) {
		scope = selectBestVerb(m) + " every scenario"
	}
	singles := listSingleMitigations(m)
	if len(singles) > 0 && !slices.ContainsFunc(singles, func(r *analysis.MatrixRow) bool { return r.SafeCount() >= safeCount }) {
		return fmt.Sprintf("No single mitigation cures everything; %s %s", m.Best.Sample.Name, scope)
	}
	return fmt.Sprintf("%s does best all round: it %s", m.Best.Sample.Name, scope)
}

func describeMatrix(m *analysis.Matrix) (explanations []string) {
	var safeIn []string
	for i, a := range m.Runs {
		var cures []string
		for _, r := range listSingleMitigations(m) {
			if r.Classifications[i] == analysis.Cures {
				cures = append(cures, r.Sample.Name)
			}
		}
		if a.BaselineFails() {
			explanations = append(explanations, fmt.Sprintf("Single mitigations that cure %s: %s.", a.Run.Scenario.Name, cmp.Or(joinWords(cures), "there are none")))
		}
		if m.Best != nil && m.Best.In[i] != nil && m.Best.In[i].Safe() {
			safeIn = append(safeIn, a.Run.Scenario.Name)
		}
	}
	if m.Best != nil {
		explanations = append(explanations, fmt.Sprintf("The best overall is %s, which %s %s.", m.Best.Sample.Name, selectBestVerb(m), joinWords(safeIn)))
	}
	return explanations
}

func buildMatrixTable(m *analysis.Matrix) table {
	t := table{Title: "Success rate", Note: slowNote, Header: []string{"strategy"}}
	for _, a := range m.Runs {
		t.Header = append(t.Header, a.Run.Scenario.Name)
	}
	for _, r := range m.Rows {
		row := newTextCells(r.Sample.Name)
		for i, s := range r.In {
			c := newHeatmapCell(m.Runs[i], s, r.Classifications[i])
			if c.Values[0] != "" {
				c.Text += " " + c.Values[0]
			}
			row = append(row, cell{Text: c.Text})
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func encodeMatrixCSV(m *analysis.Matrix) ([]byte, error) {
	rows := [][]string{appendNames([]string{"scenario", "strategy", "standing"}, analysis.Metrics())}
	for i, a := range m.Runs {
		for _, r := range m.Rows {
			if s := r.In[i]; s != nil {
				rows = append(rows, appendMedians([]string{escapeCSVText(a.Run.Scenario.Name), escapeCSVText(s.Name), string(r.Classifications[i])}, s))
			}
		}
	}
	return encodeCSV(rows)
}
