package proc

import (
	"fmt"
	"strings"
	"sync"
)

const (
	tailBytes = 4096
	tailLines = 15
)

// Tail is a writer that keeps the last bytes of a log. They are in memory, so that a server can still report that the
// disk is full. The zero value is ready, and safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	text []byte
}

// Write never fails.
func (t *Tail) Write(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, text...)
	if excess := len(t.text) - tailBytes; excess > 0 {
		t.text = append(t.text[:0], t.text[excess:]...)
	}
	return len(text), nil
}

// String returns the last tailLines lines.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.Split(strings.TrimSpace(string(t.text)), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}

// AppendLog appends the last tailLines lines to err.
func (t *Tail) AppendLog(err error) error {
	log := t.String()
	if log == "" {
		return err
	}
	return fmt.Errorf("%w; its log ends:\n    %s", err, strings.ReplaceAll(log, "\n", "\n    "))
}
