package yamlconfig

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ReadFile parses a file whose top level is a mapping. As in Compose files, keys that start with x- are dropped,
// so that they can hold anchors.
func ReadFile(path string) (*Node, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s: the file is over the limit of %dKB", path, maxFileBytes>>10)
	}
	root, err := Parse(data, Origin{Source: path, Line: 1, Directory: dir})
	switch {
	case err != nil:
		return nil, err
	case root.Kind == Null:
		return nil, fmt.Errorf("%s: the file is empty", path)
	case root.Kind != Mapping:
		return nil, root.Origin.Errorf("the file %w", NewKindError(Mapping, root))
	}
	root.Children = slices.DeleteFunc(root.Children, func(n *Node) bool { return strings.HasPrefix(n.Key, "x-") })
	return root, nil
}
