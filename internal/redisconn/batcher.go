package redisconn

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// maxLinger is how long a batch waits for the previous one before it uses another connection.
const maxLinger = time.Millisecond

// batcher is a hook that gives each command one deadline, for all its stages
// together, and sends the single-key commands that arrive together in one pipeline.
//
// go-redis's AutoPipeline would batch too, but it ignores deadlines and sends one
// batch at a time, so a slow or frozen server would look twice as slow as it is.
type batcher struct {
	client     redis.UniversalClient
	isBatching bool
	timeout    time.Duration

	mu       sync.Mutex
	pending  *batch
	previous *batch // the last one sent
}

type batch struct {
	commands []redis.Cmder
	done     chan struct{}
}

func (b *batcher) DialHook(next redis.DialHook) redis.DialHook { return next }

func (b *batcher) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (b *batcher) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, command redis.Cmder) error {
		switch command.Name() {
		case "xread", "xreadgroup": // these are blocking commands
			return next(ctx, command)
		case "get", "mget", "exists", "bf.exists", "bitfield", "bitfield_ro", "set", "del", "delex", "delifeq":
			// A batch uses the full timeout, so a command with an earlier deadline is sent unbatched.
			if deadline, hasDeadline := ctx.Deadline(); b.isBatching && (!hasDeadline || time.Until(deadline) >= b.timeout) {
				return b.enqueue(command)
			}
		}
		ctx, cancel := context.WithTimeout(ctx, b.timeout)
		defer cancel()
		return next(ctx, command)
	}
}

// enqueue adds command to the pending batch, and waits for its reply. The caller that creates a batch sends it.
func (b *batcher) enqueue(command redis.Cmder) error {
	b.mu.Lock()
	current, previous := b.pending, b.previous
	isLeader := current == nil
	if isLeader {
		current = &batch{done: make(chan struct{})}
		b.pending = current
	}
	current.commands = append(current.commands, command)
	b.mu.Unlock()
	if isLeader {
		b.sendBatch(current, previous)
	}
	<-current.done
	return command.Err()
}

func (b *batcher) sendBatch(current, previous *batch) {
	defer close(current.done)
	ctx, cancel := context.WithTimeout(context.Background(), b.timeout)
	defer cancel()
	if previous != nil {
		select {
		case <-previous.done:
		case <-time.After(maxLinger):
		}
	}
	runtime.Gosched() // lets runnable goroutines add their commands
	b.mu.Lock()
	b.pending, b.previous = nil, current
	b.mu.Unlock()

	pipeline := b.client.Pipeline()
	_ = pipeline.BatchProcess(ctx, current.commands...) // only queues them
	_, _ = pipeline.Exec(ctx)                           // each command holds its own error
}
