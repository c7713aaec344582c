package toy

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

// streamKey is the context key of the stream that a request belongs to.
type streamKey struct{}

// requestContext is a request's context. It creates its timer lazily, so that a cache hit allocates none.
type requestContext struct {
	deadline time.Time
	stream   int

	timerOnce   sync.Once
	deadlineCtx context.Context
	cancel      atomic.Pointer[context.CancelFunc]
}

func newRequestContext(header *fasthttp.RequestHeader, timeout time.Duration) *requestContext {
	stream, _ := fasthttp.ParseUint(header.Peek(streamHeader))
	if micros, err := fasthttp.ParseUint(header.Peek(deadlineHeader)); err == nil {
		return &requestContext{stream: max(stream, 0), deadline: time.UnixMicro(int64(micros))}
	}
	return &requestContext{stream: max(stream, 0), deadline: time.Now().Add(timeout)}
}

func (c *requestContext) ensureTimer() context.Context {
	c.timerOnce.Do(func() {
		deadlineCtx, cancel := context.WithDeadline(context.Background(), c.deadline)
		c.deadlineCtx = deadlineCtx
		c.cancel.Store(&cancel)
	})
	return c.deadlineCtx
}

func (c *requestContext) Deadline() (time.Time, bool) { return c.deadline, true }
func (c *requestContext) Done() <-chan struct{}       { return c.ensureTimer().Done() }
func (c *requestContext) Err() error                  { return c.ensureTimer().Err() }

func (c *requestContext) Value(key any) any {
	if key == (streamKey{}) {
		return c.stream
	}
	// The context package looks up its private key, to attach child contexts without a goroutine.
	return c.ensureTimer().Value(key)
}

// release stops the timer, if there is one. A timer that is created later expires at the deadline.
func (c *requestContext) release() {
	if cancel := c.cancel.Load(); cancel != nil {
		(*cancel)()
	}
}
