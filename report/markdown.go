package report

import (
	"fmt"
	"io"
	"strings"
	"unicode"
)

// Markdown is the decision, the table and the verdicts, with no links to files: a CI job's summary.
func (a *Report) Markdown() string {
	var b strings.Builder
	a.renderMarkdownOpening(&b)
	a.renderMarkdownResults(&b)
	return b.String()
}

// renderMarkdownReport is report.md: the summary, with the charts and every table.
func (a *Report) renderMarkdownReport(charts []chartImage) string {
	var b strings.Builder
	a.renderMarkdownOpening(&b)
	show := func(p chartImage) { fmt.Fprintf(&b, "\n![%s](%s.png)\n", p.about, p.name) }
	show(charts[0])
	a.renderMarkdownResults(&b)
	for _, t := range a.buildDetailTables() {
		t.renderMarkdown(&b)
	}
	fmt.Fprint(&b, "\n## More charts\n")
	for _, p := range charts[1:] {
		show(p)
	}
	fmt.Fprintf(&b, "\n## Reproduce\n\n    %s\n\n%s\n", strings.NewReplacer("\n", "\n    ", "\r", "\n    ").Replace(a.command()), escapeMarkdown(a.setting()))
	return b.String()
}

func (a *Report) renderMarkdownOpening(w io.Writer) {
	fmt.Fprintf(w, "# %s: %s\n", escapeMarkdown(a.Run.Scenario.Name), escapeMarkdown(a.Headline()))
	formatMarkdownList(w, a.explanations())
	if about := a.Run.Scenario.About; about != "" {
		fmt.Fprintf(w, "\nScenario: %s\n", escapeMarkdown(about))
	}
}

func (a *Report) renderMarkdownResults(w io.Writer) {
	if len(a.Strategies) > 0 {
		a.buildMainTable().renderMarkdown(w)
	}
	fmt.Fprintf(w, "\n%s\n\n**%s**\n", a.describeSLO(), a.describeExpectResults())
	formatMarkdownList(w, a.listProblems())
}

func formatMarkdownList(w io.Writer, items []string) {
	if len(items) > 0 {
		fmt.Fprintln(w)
	}
	for _, item := range items {
		fmt.Fprintf(w, "- %s\n", escapeMarkdown(item))
	}
}

// escapeMarkdown makes text read as itself in GitHub's Markdown, in a table's cell or at the start of a line.
func escapeMarkdown(text string) string {
	runes := []rune(strings.TrimSpace(stripControlRunes(text)))
	inWord := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	var b strings.Builder
	onlyDigits := true // so far: what follows could make a list's marker
	for i, r := range runes {
		endsMarker := onlyDigits && strings.ContainsRune("-+.)", r) && !inWord(i+1)
		startsLink := r == ':' && i+1 < len(runes) && runes[i+1] == '/' || r == '.' && i >= 3 && strings.EqualFold(string(runes[i-3:i]), "www")
		switch {
		case r == '<':
			b.WriteString("&lt;")
		case r == '>':
			b.WriteString("&gt;")
		case r == '&':
			b.WriteString("&amp;")
		case strings.ContainsRune("\\`*[]|#$~@", r), r == '_' && (!inWord(i-1) || !inWord(i+1)), endsMarker, startsLink:
			b.WriteString(`\` + string(r))
		default:
			b.WriteRune(r)
		}
		onlyDigits = onlyDigits && unicode.IsDigit(r)
	}
	return b.String()
}
