package external

import (
	"fmt"
	"io"
	"os"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/textdecode"
)

// readTextFile returns a user's file as UTF-8.
func readTextFile(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(textdecode.NewReader(file))
	return string(text), err
}

// readScripts skips empty names.
func readScripts(names ...string) (scripts []backend.File, err error) {
	for _, name := range names {
		if name == "" {
			continue
		}
		text, err := readTextFile(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		scripts = append(scripts, backend.File{Name: name, Text: text})
	}
	return scripts, nil
}
