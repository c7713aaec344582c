// Package deadline bounds calls that ignore their context, and calls that should outlive it briefly.
package deadline

import (
	"context"
	"time"

	"github.com/cachequake/cachequake/internal/wait"
)

// Run returns the result of call, or the cause of ctx as soon as ctx ends.
// In that case call keeps running in the background, and its result is discarded.
func Run[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	if ctx.Err() == nil {
		done := make(chan result, 1)
		go func() {
			value, err := call(ctx)
			done <- result{value, err}
		}()
		select {
		case r := <-done:
			if r.err == nil || ctx.Err() == nil {
				return r.value, r.err
			}
		case <-ctx.Done():
		}
	}
	var zero T
	return zero, context.Cause(ctx)
}

// Do is Run for a call that returns only an error.
func Do(ctx context.Context, call func(context.Context) error) error {
	_, err := Run(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, call(ctx) })
	return err
}

// WithGrace returns a context that ends some time after parent does, with the same cause.
// It calls gracePeriod for that time when parent ends.
func WithGrace(parent context.Context, gracePeriod func() time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		if wait.Sleep(ctx, gracePeriod()) == nil {
			cancel(context.Cause(parent))
		}
	})
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
