// Package yamlconfig loads YAML configuration into structs. It applies overrides, defaults and range checks,
// and reports each problem as FILE:LINE: field: cause. See [Field] for the struct tags.
package yamlconfig

import (
	"fmt"
	"slices"
	"strings"
)

// Node is a YAML value with its aliases expanded and its origin recorded.
// Overrides are merged as nodes, so that they pass the same validation as the file.
type Node struct {
	Kind     Kind
	Key      string  // its name in a mapping
	Text     string  // a scalar, as it was written
	Children []*Node // a mapping's values or a list's items
	Origin   Origin
}

// Kind is the type of a node.
type Kind int

// The kinds of node.
const (
	Null Kind = iota
	Scalar
	List
	Mapping
)

func (k Kind) String() string {
	return [...]string{"nothing", "a single value", "a list", "a mapping (name: value)"}[k]
}

// Origin is a line of a file, or a flag.
type Origin struct {
	Source    string
	Line      int    // 0 for a flag
	Directory string // the base of relative paths
}

func (o Origin) String() string {
	if o.Line == 0 {
		return o.Source
	}
	return fmt.Sprintf("%s:%d", o.Source, o.Line)
}

// Errorf formats an error with the prefix FILE:LINE.
func (o Origin) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", o, fmt.Errorf(format, args...))
}

// IndexFold returns the index of name in names, ignoring case, or -1.
func IndexFold(names []string, name string) int {
	return slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

// Child returns a mapping's value, or nil.
func (n *Node) Child(key string) *Node {
	for _, c := range n.Children {
		if strings.EqualFold(c.Key, key) {
			return c
		}
	}
	return nil
}

// Has reports whether a mapping, which may be nil, has a non-null value for key.
func (n *Node) Has(key string) bool {
	return n != nil && n.Child(key) != nil && n.Child(key).Kind != Null
}

// ChildText returns the text of a mapping's scalar value, or "".
func (n *Node) ChildText(key string) string {
	if !n.Has(key) {
		return ""
	}
	return n.Child(key).Text
}

// Items returns the children of a list, which may be nil.
func (n *Node) Items() []*Node {
	if n == nil {
		return nil
	}
	return n.Children
}

// ItemTexts returns the text of each item of a list, which may be nil.
func (n *Node) ItemTexts() (texts []string) {
	for _, ItemPath := range n.Items() {
		texts = append(texts, ItemPath.Text)
	}
	return texts
}

// Remove deletes keys from a mapping.
func (n *Node) Remove(keys ...string) {
	n.Children = slices.DeleteFunc(n.Children, func(c *Node) bool { return IndexFold(keys, c.Key) >= 0 })
}

// Merge recursively overrides the values of a mapping with those of override.
func (n *Node) Merge(override *Node) {
	for _, value := range override.Children {
		if existing := n.Child(value.Key); existing != nil && existing.Kind == Mapping && value.Kind == Mapping {
			existing.Merge(value)
		} else {
			n.Put(value)
		}
	}
}

// Put adds value to a mapping, replacing any with the same key.
func (n *Node) Put(value *Node) {
	n.Remove(value.Key)
	n.Children = append(n.Children, value)
}
