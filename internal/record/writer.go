package record

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	streaming "github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// The parts of a saved run.
const (
	RunFile      = "run.json"
	scenarioFile = "scenario.yaml"
	trialDir     = "trials"
	// rawDir holds each request in vegeta's result format.
	rawDir = "raw"

	trialSuffix = ".json.gz"
)

// listReservedNames returns the file names of a run and its reports, so that a conflict is detected before the run starts.
func listReservedNames() []string {
	return []string{
		RunFile, scenarioFile, trialDir, rawDir,
		"summary.json", "report.md", "report.html", "junit.xml", "metrics.csv", "series.csv",
		"report.png", "latency.png", "outcomes.png", "cache.png",
		"report.svg", "latency.svg", "outcomes.svg", "cache.svg",
	}
}

// trialFile repeats the run's description, so that a trial is readable even if run.json is corrupt.
type trialFile struct {
	Run   *Run   `json:"run"`
	Trial *Trial `json:"trial"`
}

// CheckDir returns an error if a run could not be saved in dir. It changes nothing.
func CheckDir(dir string) error {
	listedFiles, err := readListedFiles(dir)
	if err != nil {
		return err
	}
	if err := rejectUnlistedFiles(dir, listedFiles, listReservedNames()); err != nil {
		return err
	}
	probe, err := createUnlinkedFile(dir)
	if err != nil {
		return err
	}
	return probe.Close()
}

func findExistingAncestor(dir string) string {
	dir = filepath.Clean(dir)
	for dir != filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// createUnlinkedFile opens a file on dir's file system that has no name, so that it is deleted however the process exits.
func createUnlinkedFile(dir string) (*os.File, error) {
	activeWrites.RLock()
	defer activeWrites.RUnlock()
	file, err := os.CreateTemp(findExistingAncestor(dir), tempFilePrefix)
	if err != nil {
		return nil, fmt.Errorf("cannot write to the output directory %s: %w", dir, errors.Unwrap(err))
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Writer saves a run's trials as they finish. It is not safe for concurrent use.
type Writer struct {
	dir              string
	run              *Run
	scenarioYAML     []byte
	beforeFirstTrial func() error // may be nil
	trialCount       int
}

// Create returns the writer of a run in dir. Any earlier run there stays until the first trial is added.
func Create(dir string, run *Run, scenarioYAML []byte) (*Writer, error) {
	if err := CheckDir(dir); err != nil {
		return nil, err
	}
	return &Writer{dir: dir, run: run, scenarioYAML: scenarioYAML}, nil
}

// replaceEarlierRun removes what dir held, and saves the run's description.
func (w *Writer) replaceEarlierRun() error {
	description, err := json.MarshalIndent(w.run, "", "  ")
	if err != nil {
		return err
	}
	if w.beforeFirstTrial != nil {
		if err := w.beforeFirstTrial(); err != nil {
			return err
		}
	}
	if err := modifyDirectory(w.dir, func(f *directory) error { return f.clearResults(".", f.root.Remove) }); err != nil {
		return err
	}
	if err := modifyDirectory(w.dir, func(f *directory) error { return f.registerFiles(trialDir, rawDir) }); err != nil {
		return err
	}
	return Save(w.dir, File{RunFile, append(description, '\n')}, File{scenarioFile, w.scenarioYAML})
}

// Add saves a trial. It does not modify Run.Trials.
func (w *Writer) Add(trial *Trial) error {
	var compressed bytes.Buffer
	gzipStream := gzip.NewWriter(&compressed)
	// encoding/json would hold the whole text, which for a long trial is several times the trial's own size.
	err := streaming.MarshalWrite(gzipStream, trialFile{w.run, trial}, jsonv1.DefaultOptionsV1())
	if err := errors.Join(err, gzipStream.Close()); err != nil {
		return err
	}
	if w.trialCount == 0 {
		if err := w.replaceEarlierRun(); err != nil {
			return err
		}
	}
	w.trialCount++
	name := fmt.Sprintf("%s/%04d-%s%s", trialDir, w.trialCount, Slug(trial.Strategy), trialSuffix)
	return Save(w.dir, File{name, compressed.Bytes()})
}

// CreateRaw opens a temporary file for a trial's requests, which the caller closes. Only AddRaw saves it.
func (w *Writer) CreateRaw() (*os.File, error) { return createUnlinkedFile(w.dir) }

// AddRaw saves a file from CreateRaw in rawDir, as the requests of the trial that was added last.
func (w *Writer) AddRaw(strategy string, raw *os.File) error {
	if _, err := raw.Seek(0, io.SeekStart); err != nil {
		return err
	}
	name := fmt.Sprintf("%s/%04d-%s.bin", rawDir, w.trialCount, Slug(strategy))
	return modifyDirectory(w.dir, func(f *directory) error {
		if err := f.registerFiles(name); err != nil {
			return err
		}
		return f.writeAtomically(name, raw)
	})
}
