package proc

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	directoryPrefix = "cachequake-run-"
	lockFileName    = "cachequake.lock"
)

// runDirectory is a temporary directory whose lock file is locked until its run ends.
type runDirectory struct {
	path string
	lock *os.File
}

func newDirectoryPath() (string, error) {
	return filepath.Abs(filepath.Join(os.TempDir(), directoryPrefix+rand.Text()[:12]))
}

func createRunDirectory(path string) (*runDirectory, error) {
	if err := os.Mkdir(path, 0o700); err != nil {
		return nil, err
	}
	// The lock file is renamed only after it is locked, so another run never finds it unlocked.
	lock, err := os.CreateTemp(path, "")
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(path))
	}
	d := &runDirectory{path: path, lock: lock}
	if err := errors.Join(tryLock(lock), os.Rename(lock.Name(), filepath.Join(path, lockFileName))); err != nil {
		return nil, errors.Join(err, d.remove())
	}
	return d, nil
}

func (d *runDirectory) remove() error {
	return errors.Join(os.RemoveAll(d.path), d.lock.Close())
}

// removeStaleDirectories removes the directories left when the watchdog was killed with the harness, as in a power
// failure. Errors are ignored, since a leftover directory does not affect this run.
func removeStaleDirectories() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), directoryPrefix) || !isOwnedByCurrentUser(entry) {
			continue
		}
		path := filepath.Join(os.TempDir(), entry.Name())
		lock, err := os.Open(filepath.Join(path, lockFileName))
		if err != nil {
			continue
		}
		if tryLock(lock) == nil {
			_ = os.RemoveAll(path)
		}
		lock.Close()
	}
}

func isOwnedByCurrentUser(entry os.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

func tryLock(file *os.File) error {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}
