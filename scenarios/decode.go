package scenarios

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cachequake/cachequake/internal/redact"
	"github.com/cachequake/cachequake/internal/yamlconfig"
)

// newDecoder returns a decoder of scenario types, for a document that begins at start.
func newDecoder(start yamlconfig.Origin) *yamlconfig.Decoder {
	return yamlconfig.NewDecoder(start, yamlconfig.Rules{ListChoices: listChoices, CheckString: checkNotRedacted})
}

// checkNotRedacted rejects the placeholder in a saved scenario, so that it is never sent as a value.
func checkNotRedacted(text string) error {
	if strings.Contains(text, redact.Placeholder) {
		return errors.New("was redacted when the run was saved, since it may be a secret; restore the original value")
	}
	return nil
}

// ExpandShorthand converts the short form GET /items/{key} to a mapping.
func (*Request) ExpandShorthand(n *yamlconfig.Node) *yamlconfig.Node {
	expanded := &yamlconfig.Node{Kind: yamlconfig.Mapping, Key: n.Key, Origin: n.Origin}
	path := strings.TrimSpace(n.Text)
	if method, rest, ok := strings.Cut(path, " "); ok && !strings.HasPrefix(path, "/") {
		expanded.Put(&yamlconfig.Node{Kind: yamlconfig.Scalar, Key: "method", Text: method, Origin: n.Origin})
		path = strings.TrimSpace(rest)
	}
	expanded.Put(&yamlconfig.Node{Kind: yamlconfig.Scalar, Key: "path", Text: path, Origin: n.Origin})
	return expanded
}

// UnmarshalNode reads one size, or [min, max].
func (r *SizeRange) UnmarshalNode(n *yamlconfig.Node) error {
	bounds := []*yamlconfig.Node{n, n}
	if n.Kind == yamlconfig.List {
		bounds = n.Children
	}
	if len(bounds) != 2 || bounds[0].Kind != yamlconfig.Scalar || bounds[1].Kind != yamlconfig.Scalar {
		return errors.New("needs one size, or [min, max]")
	}
	var sizes [2]Bytes
	for i, end := range bounds {
		if err := sizes[i].UnmarshalText([]byte(end.Text)); err != nil {
			return err
		}
		if sizes[i] < 1 || sizes[i] > maxValueBytes {
			return fmt.Errorf("%s is out of range; it takes 1 to %s", end.Text, maxValueBytes)
		}
	}
	if sizes[0] > sizes[1] {
		return fmt.Errorf("the minimum, %s, is above the maximum, %s", bounds[0].Text, bounds[1].Text)
	}
	*r = SizeRange{int(sizes[0]), int(sizes[1])}
	return nil
}
