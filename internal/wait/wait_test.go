package wait

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestWaitsEndWithTheirContext(t *testing.T) {
	errAttempt := errors.New("attempt failed")
	for name, c := range map[string]struct {
		run         func(context.Context) error
		want        error
		wantElapsed time.Duration
	}{
		"a short sleep": {func(ctx context.Context) error { return Sleep(ctx, time.Second) }, nil, time.Second},
		"a long sleep":  {func(ctx context.Context) error { return Sleep(ctx, time.Hour) }, context.DeadlineExceeded, time.Minute},
		"a poll that is never done": {func(ctx context.Context) error {
			return Poll(ctx, time.Second, func() (bool, error) { return false, nil })
		}, context.DeadlineExceeded, time.Minute},
		"a poll that fails": {func(ctx context.Context) error {
			return Poll(ctx, time.Second, func() (bool, error) { return false, errAttempt })
		}, errAttempt, 0},
		"a retry that never succeeds": {func(ctx context.Context) error {
			return Retry(ctx, time.Second, func() error { return errAttempt })
		}, errAttempt, time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			began := time.Now()
			if err := c.run(ctx); !errors.Is(err, c.want) || time.Since(began) != c.wantElapsed {
				t.Errorf("%s: got %v after %s, want %v after %s", name, err, time.Since(began), c.want, c.wantElapsed)
			}
		})
	}
}
