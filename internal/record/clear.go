package record

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// clearResults calls dispose on each file that is listed in dir or in a listed sub-directory, and removes
// the directories that this empties. A name with a trailing slash is a sub-directory that may have a separate list.
func (f *directory) clearResults(dir string, dispose func(name string) error) error {
	entries, err := readListedFiles(filepath.Join(f.root.Name(), dir))
	if err != nil || len(entries) == 0 {
		return err
	}
	var kept []string
	for _, entry := range slices.Backward(entries) { // so that a directory is processed after its files
		isKept, err := f.clearEntry(dir, entry, dispose)
		if err != nil {
			return fmt.Errorf("cannot replace the earlier results in %s: %w", filepath.Join(f.root.Name(), dir), err)
		}
		if isKept {
			kept = append(kept, entry)
		}
	}
	if err := dispose(path.Join(dir, ListFile)); err != nil || len(kept) == 0 {
		return err
	}
	return f.writeList(dir, kept)
}

// clearEntry keeps a directory that contains unlisted files.
func (f *directory) clearEntry(dir, entry string, dispose func(name string) error) (isKept bool, err error) {
	relative, hasList := strings.CutSuffix(entry, "/")
	if !fs.ValidPath(relative) || relative == "." {
		return false, fmt.Errorf("%s lists %q, which is not inside it", ListFile, entry)
	}
	name := path.Join(dir, relative)
	switch info, err := f.root.Lstat(name); {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case !info.IsDir():
		return false, dispose(name)
	}
	if hasList {
		lock, err := lockDirectory(filepath.Join(f.root.Name(), name))
		if err != nil {
			return false, err
		}
		defer lock.Close()
		if err := f.clearResults(name, dispose); err != nil {
			return false, err
		}
	}
	return f.root.Remove(name) != nil, nil
}

func (f *directory) moveToPrevious(name string) error {
	destination := path.Join(PreviousDir, name)
	if err := f.root.MkdirAll(path.Dir(destination), 0o777); err != nil {
		return err
	}
	return f.root.Rename(name, destination)
}
