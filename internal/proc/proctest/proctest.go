// Package proctest creates process supervisors for tests.
package proctest

import (
	"testing"

	"github.com/cachequake/cachequake/internal/proc"
)

// NewSupervisor returns a supervisor that is closed when the test ends. The test fails if Close does.
func NewSupervisor(t testing.TB) *proc.Supervisor {
	t.Helper()
	supervisor, err := proc.NewSupervisor()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := supervisor.Close(); err != nil {
			t.Error(err)
		}
	})
	return supervisor
}
