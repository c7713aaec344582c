package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cachequake/cachequake/internal/analysis"
	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/report"
)

// publishRun writes a run's reports and prints its conclusions.
func (a *app) publishRun(run *record.Run, directory string, options report.Options) error {
	rendered := report.New(run, a.catalogue)
	if err := rendered.Write(directory, options); err != nil {
		return err
	}
	rendered.Print(a.stdout)
	fmt.Fprintf(a.stdout, "\nChart: %s\nPage:  %s\n", filepath.Join(directory, "report.png"), filepath.Join(directory, "report.html"))
	a.addVerdict(rendered.Verdict())
	return addToJobSummary(rendered.Markdown())
}

// publishSeries writes the summary of a sweep, a matrix or a limit search that ended with recordErr.
// Partial results are summarised after a signal, but not after a failure.
func (a *app) publishSeries(output *record.Output, resultCount int, recordErr error, chartFile string, writeSummary func(directory string) error) error {
	if resultCount == 0 || recordErr != nil && a.ctx.Err() == nil {
		return recordErr
	}
	if err := writeSummary(output.Dir()); err != nil {
		return errors.Join(recordErr, err)
	}
	fmt.Fprintf(a.stdout, "\nChart: %s\n", filepath.Join(output.Dir(), chartFile))
	return errors.Join(recordErr, output.Commit())
}

func (a *app) addRunVerdicts(runs []*record.Run) {
	for _, run := range runs {
		a.addVerdict(analysis.Analyse(run).Verdict())
	}
}

func (a *app) writeRunReports(run *record.Run, directory string) error {
	return report.New(run, a.catalogue).Write(directory, report.Options{})
}

func (a *app) writeRunPage(run *record.Run, directory string) error {
	return report.New(run, a.catalogue).WritePage(directory)
}

func (a *app) publishInterruptedRun(run *record.Run, directory string) {
	if err := a.writeRunPage(run, directory); err != nil {
		a.logf("cachequake: %v", err)
		return
	}
	fmt.Fprintf(a.stdout, "Report of the completed trials: %s\n", filepath.Join(directory, "report.html"))
}

// addToJobSummary does nothing outside GitHub Actions.
func addToJobSummary(markdown string) error {
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return fmt.Errorf("opening GITHUB_STEP_SUMMARY: %w", err)
	}
	_, err = fmt.Fprintln(file, markdown)
	return errors.Join(err, file.Close())
}
