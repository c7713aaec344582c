package report

import (
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/report/chart"
)

// Options are the extras that Write can make.
type Options struct {
	// SVG adds each chart as SVG.
	SVG bool
}

// Write saves every report in dir.
func (a *Report) Write(dir string, options Options) error {
	charts := a.charts()
	outputs := []output{
		newJSONOutput("summary.json", a.summary()),
		newTextOutput("report.md", a.renderMarkdownReport(charts)),
		{"junit.xml", a.junit},
		{"metrics.csv", a.encodeMetricsCSV},
		{"series.csv", a.encodeSeriesCSV},
	}
	for _, p := range charts {
		outputs = append(outputs, p.png)
		if options.SVG {
			outputs = append(outputs, output{p.name + ".svg", func() ([]byte, error) { return chart.SVG(p.Chart) }})
		}
	}
	return save(dir, append(outputs, output{"report.html", func() ([]byte, error) { return a.html(charts[0].png) }})...)
}

// WritePage saves only the summary and the page, for a run that is one of many.
func (a *Report) WritePage(dir string) error {
	mainChart := newPNGOutput("report", a.buildOverviewChart())
	return save(dir, newJSONOutput("summary.json", a.summary()), output{"report.html", func() ([]byte, error) { return a.html(mainChart) }})
}

type chartImage struct {
	name, about string
	chart.Chart
	png output
}

func newChartFile(name, about string, p chart.Chart) chartImage {
	return chartImage{name, about, p, newPNGOutput(name, p)}
}

// output is a file that is yet to be made.
type output struct {
	name   string
	render func() ([]byte, error)
}

func newTextOutput(name, text string) output {
	return output{name, func() ([]byte, error) { return []byte(text), nil }}
}

func newPNGOutput(name string, p chart.Chart) output {
	return output{name + ".png", sync.OnceValues(func() ([]byte, error) { return chart.PNG(p) })}
}

// save makes the files side by side, and writes them only if all could be made.
func save(dir string, outputs ...output) error {
	files := make([]record.File, len(outputs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, o := range outputs {
		group.Go(func() (err error) {
			files[i].Name = o.name
			files[i].Data, err = o.render()
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return record.Save(dir, files...)
}
