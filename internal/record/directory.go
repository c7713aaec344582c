package record

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// ListFile names, one a line, the files that cachequake wrote in a directory. No other is ever replaced or deleted.
const ListFile = "cachequake-files.txt"

const listHeading = "# cachequake wrote these files and may replace them. It leaves all others alone."

// tempFilePrefix starts the name of a file while it is being written.
const tempFilePrefix = ".cachequake-"

// File is content to save, named by a slash-separated path relative to its directory.
type File struct {
	Name string
	Data []byte
}

// Save writes files into dir, each atomically. If any would replace a file that
// is not in ListFile, it names that file and writes nothing.
func Save(dir string, files ...File) error {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Name
	}
	return modifyDirectory(dir, func(f *directory) error {
		if err := f.registerFiles(names...); err != nil {
			return err
		}
		for _, file := range files {
			if err := f.writeAtomically(file.Name, bytes.NewReader(file.Data)); err != nil {
				return err
			}
		}
		return nil
	})
}

// SaveNew writes a file that belongs to the user from then on. It never overwrites one, and leaves no partial one.
func SaveNew(name string, data []byte) error {
	activeWrites.RLock()
	defer activeWrites.RUnlock()
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(name)
	}
	return err
}

// directory is an output directory, which may also contain the user's files.
// Going through an os.Root keeps links and listed names from reaching outside it.
type directory struct {
	root        *os.Root
	listedFiles []string
}

// modifyDirectory makes dir and calls modify on it. Calls must not be nested.
func modifyDirectory(dir string, modify func(*directory) error) error {
	activeWrites.RLock()
	defer activeWrites.RUnlock()
	listedFiles, err := readListedFiles(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("cannot make the output directory: %w", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return modify(&directory{root: root, listedFiles: listedFiles})
}

func readListedFiles(dir string) ([]string, error) {
	text, err := os.ReadFile(filepath.Join(dir, ListFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot use %s as the output directory: %w", dir, err)
	}
	names, hasHeading := strings.CutPrefix(string(text), listHeading)
	if !hasHeading {
		return nil, fmt.Errorf("%s is corrupt or was not written by cachequake; choose another output directory", filepath.Join(dir, ListFile))
	}
	return strings.Fields(names), nil
}

// rejectUnlistedFiles returns an error for the first of names that exists in dir and is not in listedFiles.
func rejectUnlistedFiles(dir string, listedFiles, names []string) error {
	for _, name := range names {
		file := filepath.Join(dir, name)
		if _, err := os.Lstat(file); err == nil && !slices.Contains(listedFiles, name) {
			return fmt.Errorf("%s was not written by cachequake, and would be overwritten; move it or choose another output directory", file)
		}
	}
	return nil
}

// registerFiles adds names to ListFile before they are written, so that a crash leaves no written file unlisted.
func (f *directory) registerFiles(names ...string) error {
	if err := rejectUnlistedFiles(f.root.Name(), f.listedFiles, names); err != nil {
		return err
	}
	f.listedFiles = append(f.listedFiles, names...)
	return f.writeList(".", f.listedFiles)
}

func (f *directory) writeList(dir string, names []string) error {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	return f.writeAtomically(path.Join(dir, ListFile), strings.NewReader(listHeading+"\n"+strings.Join(names, "\n")+"\n"))
}

func (f *directory) writeAtomically(name string, content io.Reader) error {
	tempName := path.Join(path.Dir(name), tempFilePrefix+rand.Text())
	err := f.root.MkdirAll(path.Dir(name), 0o777)
	if err == nil {
		err = f.createFile(tempName, content)
	}
	if err == nil {
		err = f.root.Rename(tempName, name)
	}
	if err != nil {
		_ = f.root.Remove(tempName)
		return fmt.Errorf("cannot write %s: %w", filepath.Join(f.root.Name(), name), err)
	}
	return nil
}

func (f *directory) createFile(name string, content io.Reader) error {
	file, err := f.root.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// Slug turns a name into one short, safe path element. Different names can share a slug.
func Slug(name string) string {
	const maxRunes = 48 // runes of up to four bytes, against file systems' 255 bytes
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_'
	})
	if len(words) == 0 {
		return "unnamed"
	}
	slug := []rune(strings.Join(words, "-"))
	return strings.TrimRight(string(slug[:min(len(slug), maxRunes)]), "-")
}
