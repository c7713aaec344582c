package cli

import (
	"path/filepath"

	"github.com/cachequake/cachequake/internal/record"
)

type outputFlag struct {
	Out string `placeholder:"DIR" predictor:"dir" help:"The output directory (default: results/NAME/TIME, linked as results/NAME/latest)."`
}

// outputLocation is where a command saves its results.
type outputLocation struct {
	directory string
	// isDated saves them in a new subdirectory, named after the current time.
	isDated bool
}

func (f outputFlag) locateOutput(name string) outputLocation {
	if f.Out != "" {
		return outputLocation{directory: f.Out}
	}
	return outputLocation{directory: filepath.Join("results", record.Slug(name)), isDated: true}
}

func (l outputLocation) open() (*record.Output, error) {
	if l.isDated {
		return record.OpenDatedOutput(l.directory)
	}
	return record.OpenOutput(l.directory)
}

func (a *app) closeOutput() {
	if output := a.output.Load(); output != nil {
		if output.HasPrevious() {
			a.logf("The earlier results are kept in %s.", filepath.Join(output.Dir(), record.PreviousDir))
		}
		output.Close()
	}
}
