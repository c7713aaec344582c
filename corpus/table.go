package corpus

import (
	"fmt"
	"strings"

	"github.com/cachequake/cachequake/scenarios"
)

// FormatTable renders full audits as Markdown. A result that differs from its label is bold, with the label beside it.
func FormatTable(cases []ScoredCase) string {
	var table strings.Builder
	totals := CountGrades(cases)
	fmt.Fprintf(&table, "%d services and %d results: %d wrong, and %d inconclusive where the label is protected or exposed.\n\n",
		len(cases), totals.Attacks, totals.Wrong, totals.Undecided)
	table.WriteString("| Case | Stack | Construction |")
	for _, attack := range scenarios.Attacks() {
		fmt.Fprintf(&table, " `%s`", attack)
		if attack == scenarios.RedisDown {
			table.WriteString(": database / users")
		}
		table.WriteString(" |")
	}
	table.WriteString("\n|---|---|---|" + strings.Repeat("---|", len(scenarios.Attacks())) + "\n")
	for _, c := range cases {
		fmt.Fprintf(&table, "| `%s` | %s | %s |", c.Name, c.Stack, c.Description)
		for _, score := range c.Scores {
			fmt.Fprintf(&table, " %s |", formatCell(score))
		}
		table.WriteString("\n")
	}
	return table.String()
}

func formatCell(score Score) string {
	var parts []string
	for i, actual := range score.Actual {
		text := string(actual)
		if actual != score.Expected[i] {
			text = fmt.Sprintf("**%s** (expected %s)", actual, score.Expected[i])
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " / ")
}
