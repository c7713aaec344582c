package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/cachequake/cachequake/report/chart"
)

// overview is a short report on several runs: a finding, a few sentences, a table and a chart.
type overview struct {
	// name is that of its files.
	name         string
	headline     string
	explanations []string
	table        table
	chartImage   chart.Chart
}

func (b overview) print(w io.Writer) {
	fmt.Fprintln(w, stripControlRunes(b.headline))
	if len(b.explanations) > 0 {
		fmt.Fprintln(w)
	}
	for _, sentence := range b.explanations {
		printWrapped(w, "- ", sentence)
	}
	if len(b.table.Rows) > 0 {
		fmt.Fprintln(w)
		b.table.print(w)
	}
}

func (b overview) renderMarkdown(withChart bool) string {
	var text strings.Builder
	fmt.Fprintf(&text, "# %s\n", escapeMarkdown(b.headline))
	formatMarkdownList(&text, b.explanations)
	if withChart {
		fmt.Fprintf(&text, "\n![%s](%s.png)\n", escapeMarkdown(b.headline), b.name)
	}
	if len(b.table.Rows) > 0 {
		b.table.renderMarkdown(&text)
	}
	return text.String()
}

func (b overview) write(dir string, more ...output) error {
	return save(dir, append(more, newTextOutput(b.name+".md", b.renderMarkdown(true)), newPNGOutput(b.name, b.chartImage))...)
}
