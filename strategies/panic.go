package strategies

import (
	"context"
	"errors"
	"fmt"
	"log"
	"runtime/debug"
)

// ErrPanic wraps a panic in the Source, or in a mitigation's part of a load. Loads run on the cache's own
// goroutines, where no caller could recover, so the load fails instead and the stack goes to the standard logger.
var ErrPanic = errors.New("panic")

// catchPanic logs as well as returns the error, because a refresh has no caller and a fallback may replace it.
func catchPanic(call func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%w: %v", ErrPanic, value)
			log.Printf("strategies: %v\n%s", err, debug.Stack())
		}
	}()
	return call()
}

// recoveringSource catches a panic before it unwinds the guards, so that they count an ordinary failure.
type recoveringSource struct{ source Source }

func (s recoveringSource) Load(ctx context.Context, key string) (row Row, err error) {
	err = catchPanic(func() (err error) {
		row, err = s.source.Load(ctx, key)
		return err
	})
	return row, err
}

func (s recoveringSource) Keys(ctx context.Context, limit int, yield func(key string)) error {
	return catchPanic(func() error { return s.source.Keys(ctx, limit, yield) })
}
