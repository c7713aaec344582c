package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/cachequake/cachequake/internal/analysis"
)

// table is laid out once and written to the terminal, Markdown and HTML alike.
type table struct {
	Title, Note string
	Header      []string
	Rows        [][]cell
}

type cell struct {
	Text string
	// Value is what the column sorts by, if the cell is a IsNumeric. Values are set to the right.
	Value     float64
	IsNumeric bool
}

func newTextCells(texts ...string) []cell {
	cells := make([]cell, len(texts))
	for i, text := range texts {
		cells[i].Text = text
	}
	return cells
}

func newNumberCell(text string, value float64) cell { return cell{text, value, true} }

// newMetricCell is a median with the furthest that a trial lay from it.
func newMetricCell(s *analysis.Strategy, metric string) cell {
	c, spread := newNumberCell(formatMetricText(s, metric), s.Median(metric)), s.Metrics[metric]
	if len(spread) < 2 || spread.Min() == spread.Max() {
		return c
	}
	switch deviation := max(spread.Max()-c.Value, c.Value-spread.Min()); {
	case math.IsInf(deviation, 0):
		c.Text += " ±∞"
	case strings.HasSuffix(c.Text, "%"):
		c.Text += " ±" + formatSignificant(100*deviation, 2)
	case metric == analysis.MetricRedisBytes:
		c.Text += " ±" + formatValue(analysis.UnitBytes, deviation)
	default:
		c.Text += " ±" + formatNumber(deviation)
	}
	return c
}

// IsNumericColumn reports whether a column holds numbers.
func (t table) IsNumericColumn(column int) bool {
	return len(t.Rows) > 0 && t.Rows[0][column].IsNumeric
}

func (t table) print(w io.Writer) {
	rows := append([][]cell{newTextCells(t.Header...)}, t.Rows...)
	widths := make([]int, len(t.Header))
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], runewidth.StringWidth(stripControlRunes(c.Text)))
		}
	}
	for _, row := range rows {
		padded := make([]string, len(row))
		for i, c := range row {
			if t.IsNumericColumn(i) {
				padded[i] = runewidth.FillLeft(stripControlRunes(c.Text), widths[i])
			} else {
				padded[i] = runewidth.FillRight(stripControlRunes(c.Text), widths[i])
			}
		}
		fmt.Fprintln(w, strings.TrimRight(strings.Join(padded, "  "), " "))
	}
	if t.Note != "" {
		printWrapped(w, "", t.Note)
	}
}

// printWrapped breaks a paragraph between words, and indents its later lines under the first.
func printWrapped(w io.Writer, prefix, text string) {
	const width = 100
	line, empty := prefix, true
	for word := range strings.FieldsSeq(stripControlRunes(text)) {
		isUnit := slices.Contains([]string{"ms", "s", "min", "h"}, strings.TrimRight(word, ".,;)"))
		if !empty && !isUnit && runewidth.StringWidth(line+" "+word) > width {
			fmt.Fprintln(w, line)
			line, empty = strings.Repeat(" ", len(prefix)), true
		}
		if !empty {
			line += " "
		}
		line, empty = line+word, false
	}
	fmt.Fprintln(w, line)
}

func (t table) renderMarkdown(w io.Writer) {
	if t.Title != "" {
		fmt.Fprintf(w, "\n## %s\n", escapeMarkdown(t.Title))
	}
	line := func(row []cell) {
		for _, c := range row {
			fmt.Fprintf(w, "| %s ", escapeMarkdown(c.Text))
		}
		fmt.Fprintln(w, "|")
	}
	fmt.Fprintln(w)
	line(newTextCells(t.Header...))
	for i := range t.Header {
		if t.IsNumericColumn(i) {
			fmt.Fprint(w, "|--:")
		} else {
			fmt.Fprint(w, "|---")
		}
	}
	fmt.Fprintln(w, "|")
	for _, row := range t.Rows {
		line(row)
	}
	if t.Note != "" {
		fmt.Fprintf(w, "\n%s\n", escapeMarkdown(t.Note))
	}
}
