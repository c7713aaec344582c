package yamlconfig

import (
	"errors"
	"fmt"
	"strings"
)

// maxProblems bounds the output for a file that is not of the expected kind at all.
const maxProblems = 10

// problems collects validation errors, so that one attempt reports all of them.
type problems struct {
	// origins has an entry for each explicitly set field, keyed by a path such as traffic[0].rate.
	origins map[string]Origin
	errors  []error
}

// Has reports whether the field at path was set explicitly.
func (p *problems) Has(path string) bool {
	_, ok := p.origins[path]
	return ok
}

// FindOrigin returns the origin of the field at path or, if it was omitted, that of its nearest parent.
func (p *problems) FindOrigin(path string) Origin {
	for !p.Has(path) && path != "" {
		path = path[:max(0, strings.LastIndexAny(path, ".["))]
	}
	return p.origins[path]
}

// Failf records a problem with the field at path.
func (p *problems) Failf(path, format string, args ...any) {
	p.add(p.FindOrigin(path), path, fmt.Errorf(format, args...))
}

func (p *problems) add(origin Origin, path string, cause error) {
	if path != "" {
		cause = fmt.Errorf("%s: %w", path, cause)
	}
	if len(p.errors) < maxProblems {
		p.errors = append(p.errors, origin.Errorf("%w", cause))
	}
}

// RejectFields records reason as a problem with each of the fields under path that was set explicitly.
func (p *problems) RejectFields(reason, path string, fields ...string) {
	for _, name := range fields {
		if p.Has(JoinPath(path, name)) {
			p.Failf(JoinPath(path, name), "%s", reason)
		}
	}
}

// Err returns the recorded problems, one per line, or nil.
func (p *problems) Err() error { return errors.Join(p.errors...) }

// JoinPath returns the path of a field of the struct at path.
func JoinPath(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

// ItemPath returns the path of an item of the list at path.
func ItemPath(path string, index int) string { return fmt.Sprintf("%s[%d]", path, index) }
