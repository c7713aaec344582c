// Package suggest builds the error for an unknown name.
package suggest

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/dustin/go-humanize/english"
)

// maxListedWithSuggestion is the longest list of valid names that is shown in addition to a suggestion.
const maxListedWithSuggestion = 8

// Unknown returns an error such as: unknown mitigation "jiter"; did you mean "jitter"?
// If no valid name is close to name, it lists them all instead.
func Unknown[Name ~string](kind, name string, valid []Name) error {
	if len(valid) == 0 {
		return fmt.Errorf("unknown %s %q; there are none", kind, name)
	}
	candidates := make([]string, len(valid))
	for i, candidate := range valid {
		candidates[i] = string(candidate)
	}
	expected := english.WordSeries(candidates, "or")
	switch match, found := findCloseMatch(name, candidates); {
	case !found:
		return fmt.Errorf("unknown %s %q; expected %s", kind, name, expected)
	case len(valid) == 1 || len(valid) > maxListedWithSuggestion:
		return fmt.Errorf("unknown %s %q; did you mean %q?", kind, name, match)
	default:
		return fmt.Errorf("unknown %s %q; did you mean %q? (expected %s)", kind, name, match, expected)
	}
}

// findCloseMatch returns the first candidate with the fewest edits from name, allowing one edit per three characters.
func findCloseMatch(name string, candidates []string) (match string, found bool) {
	maxEdits := max(1, utf8.RuneCountInString(name)/3)
	for _, candidate := range candidates {
		if editCount := countEdits(strings.ToLower(name), strings.ToLower(candidate)); editCount <= maxEdits {
			match, found, maxEdits = candidate, true, editCount-1
		}
	}
	return match, found
}

// countEdits is the Levenshtein distance, except that a single transposition, as in "cvs" for "csv", is one edit.
func countEdits(a, b string) int {
	for i := 1; i < len(a) && len(a) == len(b); i++ {
		if a[i-1] != b[i-1] && a[:i-1]+a[i:i+1]+a[i-1:i]+a[i+1:] == b {
			return 1
		}
	}
	return levenshtein.ComputeDistance(a, b)
}
