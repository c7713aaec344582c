// Package textdecode turns the bytes of a user's file into UTF-8.
package textdecode

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader decodes UTF-8 or UTF-16 that starts with a byte order mark. Other input passes unchanged, since a key or a blob in it may be binary.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}
