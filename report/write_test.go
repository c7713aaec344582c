package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cachequake/cachequake/internal/analysis"
	"github.com/cachequake/cachequake/internal/record/synthetic"
	"github.com/cachequake/cachequake/strategies"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/report/chart"
	"github.com/cachequake/cachequake/scenarios"
)

const markup = "=1+1|[x](y) `z` </script><img src=x onerror=\"document.title='run'\">\n# 缓存\x1b[2J"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

func wantXML(t *testing.T, text string) {
	t.Helper()
	for decoder := xml.NewDecoder(strings.NewReader(text)); ; {
		if _, err := decoder.Token(); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
	}
}

func wantPNG(t *testing.T, path ...string) {
	t.Helper()
	chartImage, err := png.DecodeConfig(strings.NewReader(read(t, path...)))
	if err != nil || chartImage.Width < 1000 {
		t.Errorf("%v: %+v, %v", path, chartImage, err)
	}
}

// newRunWithMarkup has markup wherever a user's text can go.
func newRunWithMarkup() *record.Run {
	run := synthetic.Avalanche()
	run.Scenario.Name, run.Scenario.About, run.Command = markup, markup, []string{"cachequake", "run", "it's " + markup}
	run.Scenario.Expect = []scenarios.Expectation{{Metric: "goodput", Min: new(0.99)}}
	trial := synthetic.AddTrial(run, markup, synthetic.Spike())
	trial.Events = []record.Event{{Do: scenarios.Tune, Began: second, Ended: second, Detail: "rate: 500 to 1200 " + markup}}
	trial.Keyspace.Hottest = []record.WeightedKey{{Key: markup, Weight: 1}}
	synthetic.AddTrial(run, "late", synthetic.Baseline()).InconclusiveMessages = []string{markup}
	return run
}

func TestWrite(t *testing.T) {
	t.Parallel()
	dir, a := t.TempDir(), New(newRunWithMarkup(), strategies.Builtin())
	must(t, a.Write(dir, Options{SVG: true}))

	t.Run("every file's name is checked before a run", func(t *testing.T) {
		entries, err := os.ReadDir(dir)
		must(t, err)
		for _, entry := range entries {
			other := t.TempDir()
			must(t, os.WriteFile(filepath.Join(other, entry.Name()), nil, 0o666))
			if record.CheckDir(other) == nil {
				t.Errorf("a user's %s would be found only after the run", entry.Name())
			}
		}
	})
	t.Run("summary", func(t *testing.T) {
		var got summary
		must(t, json.Unmarshal([]byte(read(t, dir, "summary.json")), &got))
		first := got.Strategies[0]
		_, hasLockWait := first.Metrics[analysis.MetricLockWait]
		if got.Decision.Ship != "jitter" || first.Name != "none" || first.Verdict != analysis.Failed || first.Survived || first.Metrics[analysis.MetricRequests] != 40000 || hasLockWait {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("junit", func(t *testing.T) {
		var got struct {
			Suite junitSuite `xml:"testsuite"`
		}
		must(t, xml.Unmarshal([]byte(read(t, dir, "junit.xml")), &got))
		if s := got.Suite; s.Tests != 12 || len(s.Cases) != 12 || s.Failures != 3 || s.Errors != 1 || s.Skipped != 1 {
			t.Errorf("got %+v", s)
		}
	})
	t.Run("pictures", func(t *testing.T) {
		for _, p := range a.charts() {
			wantPNG(t, dir, p.name+".png")
			wantXML(t, read(t, dir, p.name+".svg"))
		}
		wantText(t, read(t, dir, "report.svg"), "Ship jitter", "SHIP THIS", "capacity", "trigger", "tune")
	})
	t.Run("series add up and hold no formula", func(t *testing.T) {
		rows, err := csv.NewReader(strings.NewReader(read(t, dir, "series.csv"))).ReadAll()
		must(t, err)
		sum, column := 0, slices.Index(rows[0], analysis.MetricDemand)
		for _, row := range filter(rows, func(row []string) bool { return strings.HasPrefix(row[0], "'=1+1") }) {
			loads, err := strconv.Atoi(row[column])
			must(t, err)
			sum += loads
		}
		if sum != 4700 {
			t.Errorf("the windows' demand adds up to %d", sum)
		}
	})
	t.Run("text stays text", func(t *testing.T) {
		prose, _, _ := strings.Cut(read(t, dir, "report.md"), "## Reproduce")
		for _, live := range []string{"<img", "[x](y)", "`z`", "1|", "\n# 缓存", "\x1b"} {
			if strings.Contains(prose+a.Markdown(), live) {
				t.Errorf("Markdown holds %q", live)
			}
		}
		wantText(t, prose, "rate: 500 to 1200", "listed from the traffic")
		if strings.Contains(printToString(a), "\x1b") {
			t.Error("an escape sequence reaches the terminal")
		}
	})
}

func TestWriteKeepsUnlistedFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "report.md"), []byte("mine"), 0o666))
	if err := New(synthetic.NewRun(), strategies.Builtin()).Write(dir, Options{}); err == nil || read(t, dir, "report.md") != "mine" {
		t.Errorf("got %v", err)
	}
}

func TestEdgeCaseRunsRender(t *testing.T) {
	for name, fill := range map[string]func(*record.Run){
		"no trial": func(run *record.Run) { run.Scenario.Strategies = []string{"none"} },
		"nothing measured": func(run *record.Run) {
			run.Scenario.Strategies, run.Trials = []string{"none"}, []*record.Trial{{Strategy: "none"}}
		},
		"flat": func(run *record.Run) { synthetic.AddTrial(run, "none", synthetic.Steady(synthetic.WindowSpec{})) },
		"all shed": func(run *record.Run) {
			synthetic.AddTrial(run, "none", synthetic.Steady(synthetic.WindowSpec{Shed: synthetic.RequestsPerWindow}))
		},
		"no capacity, one window": func(run *record.Run) {
			run.Scenario.DB.QueryCost, run.Scenario.Duration = 0, scenarios.Duration(50*ms)
			synthetic.AddTrial(run, "none", synthetic.Baseline())
		},
		"twenty strategies": func(run *record.Run) {
			for i := range 20 {
				synthetic.AddTrial(run, fmt.Sprint(strings.Repeat("mitigation+", i), i), synthetic.Spike())
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := synthetic.NewRun()
			fill(run)
			a := New(run, strategies.Builtin())
			charts := a.charts()
			page, err := a.html(newTextOutput("report.png", ""))
			must(t, err)
			_, err = json.Marshal(a.summary())
			must(t, err)
			all := printToString(a) + a.renderMarkdownReport(charts)
			for _, p := range charts {
				text, err := chart.SVG(p.Chart)
				must(t, err)
				all += string(text)
			}
			for _, invalidText := range []string{"NaN", "Inf", "%!"} {
				if i := strings.Index(all, invalidText); i >= 0 {
					t.Errorf("%q", all[max(i-80, 0):i+len(invalidText)])
				}
			}
			if !bytes.Contains(page, []byte("</html>")) {
				t.Error("the page is cut short")
			}
		})
	}
}

func TestDocsListEveryMetric(t *testing.T) {
	manual := read(t, "..", "docs", "reports.md")
	for _, m := range analysis.Metrics() {
		if !strings.Contains(manual, "`"+m.Name+"`") {
			t.Errorf("docs/reports.md lacks %s", m.Name)
		}
	}
}
