// Package wait sleeps and polls under a context.
package wait

import (
	"context"
	"time"
)

// Sleep returns nil after the duration, or the cause of ctx as soon as that ends.
func Sleep(ctx context.Context, duration time.Duration) error {
	if duration > 0 {
		timer := time.NewTimer(duration)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// Poll calls check at once and then after each interval, until it is done or fails, or ctx ends.
func Poll(ctx context.Context, interval time.Duration, check func() (done bool, err error)) error {
	for {
		if done, err := check(); done || err != nil {
			return err
		}
		if err := Sleep(ctx, interval); err != nil {
			return err
		}
	}
}

// Retry calls attempt at once and then after each interval, until it succeeds. If ctx ends first, it returns the last attempt's error.
func Retry(ctx context.Context, interval time.Duration, attempt func() error) error {
	for {
		if err := attempt(); err == nil || Sleep(ctx, interval) != nil {
			return err
		}
	}
}
