// Package waittest lets a test wait for a state that raises no event, such as another process's.
package waittest

import (
	"context"
	"testing"
	"time"

	"github.com/cachequake/cachequake/internal/wait"
)

// Until fails the test if the condition does not hold within a minute. It may be used in a clean-up.
func Until(t testing.TB, description string, condition func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err := wait.Poll(ctx, 5*time.Millisecond, func() (bool, error) { return condition(), nil }); err != nil {
		t.Fatalf("timed out waiting for %s", description)
	}
}
