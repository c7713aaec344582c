package report

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cachequake/cachequake/internal/analysis"
	"github.com/cachequake/cachequake/internal/record"
)

const (
	// ErrorFile stands in place of a saved run, for a scenario that could not run.
	ErrorFile = "error.txt"
	// maxNights is how far back the index looks.
	maxNights = 30
)

type nightlyPage struct {
	Title     string
	Scenarios []nightlyScenario
}

type nightlyScenario struct {
	Name, Finding     string
	Link              string
	Verdict           analysis.Verdict
	Problems, Changes []string
	History           []nightlyResult
	Trends            []trend

	regressions []string
}

// nightlyResult is one scenario on one night.
type nightlyResult struct {
	Night, Link string
	summary
}

// Mark shows the verdict without relying on colour.
func (r nightlyResult) Mark() string {
	return map[analysis.Verdict]string{analysis.Held: "✓", analysis.Failed: "✗", analysis.Inconclusive: "?"}[r.Verdict]
}

// WriteNightly writes index.html in dir, whose directories are nights in the order of their names, each with a
// saved run for each scenario. It shows the last night, with trends over those before it.
// It returns the regressions that the page shows.
func WriteNightly(dir string) (regressions []string, err error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	nights := filter(listSubdirectories(dir), func(night string) bool { return len(listScenarios(filepath.Join(dir, night))) > 0 })
	nights = nights[max(len(nights)-maxNights, 0):]
	page := nightlyPage{Title: "No night has been run yet"}
	if len(nights) > 0 {
		last, verdictCounts := nights[len(nights)-1], map[analysis.Verdict]int{}
		for _, name := range listScenarios(filepath.Join(dir, last)) {
			s := buildNightlyScenario(dir, nights, name)
			page.Scenarios = append(page.Scenarios, s)
			verdictCounts[s.Verdict]++
			for _, regression := range s.regressions {
				regressions = append(regressions, name+": "+regression)
			}
		}
		severityOrder := []analysis.Verdict{analysis.Failed, analysis.Inconclusive, analysis.Held}
		slices.SortStableFunc(page.Scenarios, func(a, b nightlyScenario) int {
			return slices.Index(severityOrder, a.Verdict) - slices.Index(severityOrder, b.Verdict)
		})
		page.Title = fmt.Sprintf("Night of %s: %d passed, %d failed, %d inconclusive", last, verdictCounts[analysis.Held], verdictCounts[analysis.Failed], verdictCounts[analysis.Inconclusive])
		if len(regressions) > 0 {
			page.Title += ", " + formatCount(len(regressions), "regression")
		}
	}
	return regressions, save(dir, output{"index.html", func() ([]byte, error) { return renderPage("nightly.html", page) }})
}

func listSubdirectories(dir string) []string {
	entries, _ := os.ReadDir(dir) // a directory that cannot be read holds no night
	var directories []string
	for _, entry := range entries {
		if entry.IsDir() {
			directories = append(directories, entry.Name())
		}
	}
	return directories
}

func listScenarios(night string) []string {
	return filter(listSubdirectories(night), func(name string) bool {
		return slices.ContainsFunc([]string{record.RunFile, record.ListFile, ErrorFile}, func(file string) bool {
			_, err := os.Stat(filepath.Join(night, name, file))
			return err == nil
		})
	})
}

func formatLink(night, scenario, file string) string {
	return "./" + url.PathEscape(night) + "/" + url.PathEscape(scenario) + "/" + file
}

func buildNightlyScenario(dir string, nights []string, name string) nightlyScenario {
	s := nightlyScenario{Name: name}
	lastPassingNight := ""
	for _, night := range nights[:len(nights)-1] {
		if result, found := readEarlierResult(dir, night, name); found {
			s.History = append(s.History, result)
			if result.Verdict == analysis.Held {
				lastPassingNight = night
			}
		}
	}
	latest := nightlyResult{Night: nights[len(nights)-1]}
	directory := filepath.Join(dir, latest.Night, name)
	run, corruptions, err := record.Open(directory)
	if cause, readErr := os.ReadFile(filepath.Join(directory, ErrorFile)); readErr == nil {
		s.Finding, latest.Verdict, latest.Link = "It could not run: "+strings.TrimSpace(string(cause)), analysis.Failed, formatLink(latest.Night, name, ErrorFile)
	} else if err != nil {
		s.Finding, latest.Verdict, latest.Link = err.Error(), analysis.Inconclusive, formatLink(latest.Night, name, "")
	} else {
		a := New(run, nil)
		s.Finding, s.Problems = a.Headline(), a.listProblems()
		for _, corruption := range corruptions {
			s.Problems = append(s.Problems, corruption.Error())
		}
		latest.summary, latest.Link = a.summary(), formatLink(latest.Night, name, "report.html")
		if lastPassingNight != "" {
			s.Changes, s.regressions = compareWithNight(filepath.Join(dir, lastPassingNight, name), run)
		}
	}
	s.History = append(s.History, latest)
	s.Link, s.Verdict = latest.Link, latest.Verdict
	s.Trends = buildTrends(s.History)
	return s
}

// readEarlierResult reads a night's summary alone: a month of whole runs would take a minute to read.
func readEarlierResult(dir, night, scenario string) (result nightlyResult, found bool) {
	directory := filepath.Join(dir, night, scenario)
	if _, err := os.Stat(directory); err != nil {
		return result, false
	}
	if _, err := os.Stat(filepath.Join(directory, ErrorFile)); err == nil {
		return nightlyResult{night, formatLink(night, scenario, ErrorFile), summary{Verdict: analysis.Failed}}, true
	}
	result = nightlyResult{Night: night, Link: formatLink(night, scenario, "report.html")}
	if text, err := os.ReadFile(filepath.Join(directory, "summary.json")); err != nil || json.Unmarshal(text, &result.summary) != nil {
		result.Link, result.summary = formatLink(night, scenario, ""), summary{Verdict: analysis.Inconclusive}
	}
	return result, true
}

func compareWithNight(baselineDirectory string, run *record.Run) (changes, regressions []string) {
	old, _, err := record.Open(baselineDirectory) // Compare itself says that trials are missing
	if err != nil {
		return []string{err.Error()}, nil
	}
	c := Compare(old, run)
	changes, regressions = []string{c.headline()}, c.regressions()
	if len(regressions) > 1 {
		changes = append(changes, regressions...)
	}
	return append(changes, c.notes()...), regressions
}
