package report

import (
	"fmt"
	"strings"

	"github.com/cachequake/cachequake/internal/analysis"
	"github.com/cachequake/cachequake/scenarios"
)

func describeCheck(c analysis.Check) string {
	return fmt.Sprintf("expected %s; found %s", describeLine(c.Line), describeFound(c))
}

func describeFound(c analysis.Check) string {
	switch {
	case c.Value == nil:
		return "no data"
	case c.Line.RelativeTo == "":
		return formatSignificant(*c.Value, 6)
	case c.Reference == nil:
		return "no data for " + c.Line.RelativeTo
	}
	found := formatSignificant(*c.Value, 6) + " against " + formatSignificant(*c.Reference, 6)
	if *c.Reference != 0 {
		found += fmt.Sprintf(" (%s times)", formatSignificant(*c.Value / *c.Reference, 3))
	}
	if c.ReferenceInconclusive {
		found += fmt.Sprintf(", but %s is inconclusive", c.Line.RelativeTo)
	}
	return found
}

func describeLine(line scenarios.Expectation) string {
	newTextCells := []string{line.Metric}
	if line.Stream != "" {
		newTextCells = append(newTextCells, "of", line.Stream)
	}
	if line.From > 0 {
		newTextCells = append(newTextCells, "from", formatDuration(line.From))
	}
	if line.Until != nil {
		newTextCells = append(newTextCells, "until", formatDuration(*line.Until))
	}
	switch {
	case line.Min != nil && line.Max != nil && *line.Min == *line.Max:
		newTextCells = append(newTextCells, "exactly", formatSignificant(*line.Min, 9))
	case line.Min != nil && line.Max != nil:
		newTextCells = append(newTextCells, "between", formatSignificant(*line.Min, 9), "and", formatSignificant(*line.Max, 9))
	case line.Min != nil:
		newTextCells = append(newTextCells, "at least", formatSignificant(*line.Min, 9))
	case line.Max != nil:
		newTextCells = append(newTextCells, "at most", formatSignificant(*line.Max, 9))
	}
	if line.RelativeTo != "" {
		newTextCells = append(newTextCells, "times that of", line.RelativeTo)
	}
	return strings.Join(newTextCells, " ")
}
