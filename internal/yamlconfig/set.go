package yamlconfig

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cachequake/cachequake/internal/suggest"
)

// ErrSettingSyntax is the cause of the error for a malformed setting.
var ErrSettingSyntax = errors.New("needs the form PATH=VALUE")

// Set applies one --set PATH=VALUE, whose relative paths resolve against directory. The value null restores a field's default.
func (n *Node) Set(setting, directory string) error {
	path, text, found := strings.Cut(setting, "=")
	path = strings.TrimSpace(path)
	// The value is omitted from the origin, because it may be a secret.
	origin := Origin{Source: "--set " + path, Directory: directory}
	segments := strings.Split(strings.NewReplacer("[", ".", "]", "").Replace(path), ".")
	if !found || strings.TrimSpace(text) == "" || slices.Contains(segments, "") {
		return origin.Errorf("%w", ErrSettingSyntax)
	}
	value, err := Parse([]byte(text), origin)
	if err != nil {
		return err
	}
	for _, segment := range segments {
		if n, err = n.findOrAddChild(segment, origin); err != nil {
			return origin.Errorf("%w", err)
		}
	}
	value.Key = n.Key
	*n = *value
	return nil
}

// findOrAddChild returns the child that one path segment names, and adds it to a mapping that lacks it.
func (n *Node) findOrAddChild(segment string, origin Origin) (*Node, error) {
	switch n.Kind {
	case Scalar:
		return nil, fmt.Errorf("%s is a single value, with no %q in it", n.Key, segment)
	case List:
		return n.findItem(segment)
	case Null:
		if _, err := strconv.Atoi(segment); err == nil {
			return nil, fmt.Errorf("there is no item %s: the file lists no %s", segment, n.Key)
		}
		n.Kind = Mapping
	}
	if n.Child(segment) == nil {
		n.Put(&Node{Key: segment, Origin: origin})
	}
	return n.Child(segment), nil
}

// findItem finds a list's item by its name, or by its zero-based index.
func (n *Node) findItem(segment string) (*Node, error) {
	var names []string
	for _, child := range n.Children {
		if name := child.ChildText("name"); strings.EqualFold(name, segment) {
			return child, nil
		} else if name != "" {
			names = append(names, name)
		}
	}
	i, err := strconv.Atoi(segment)
	switch {
	case err != nil && names != nil:
		return nil, suggest.Unknown("name", segment, names)
	case err != nil:
		return nil, errors.New(n.Key + " is a list: select an item by its index, such as " + n.Key + ".0")
	case i < 0 || i >= len(n.Children):
		return nil, fmt.Errorf("there is no item %d: %s has %d, counted from 0", i, n.Key, len(n.Children))
	}
	return n.Children[i], nil
}
