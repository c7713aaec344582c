package strategies

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachequake/cachequake/internal/wait"
)

// topic broadcasts messages to every instance over Redis Pub/Sub, which drops those sent while a subscriber is disconnected.
type topic struct {
	cache   *Cache
	channel string
	sender  string
	deliver func(message string)
	// onConnectionChange is called each time that the subscription starts or breaks.
	onConnectionChange func(bool)
}

const (
	topicPingInterval  = time.Second
	topicRetryInterval = 100 * time.Millisecond
)

func newTopic(c *Cache, name string, deliver func(string), onConnectionChange func(bool)) *topic {
	return &topic{cache: c, channel: c.config.Namespace + name, sender: rand.Text()[:8], deliver: deliver, onConnectionChange: onConnectionChange}
}

// publish delivers to this instance synchronously, and to the others asynchronously.
func (t *topic) publish(ctx context.Context, message string) error {
	t.deliver(message)
	return t.cache.config.Redis.Publish(ctx, t.channel, t.sender+" "+message).Err()
}

// open returns when the first attempt to subscribe has succeeded or failed: an instance must be able to start while
// Redis is down. Attempts continue until Close.
func (t *topic) open(ctx context.Context) error {
	firstAttemptDone := make(chan struct{})
	finishFirstAttempt := sync.OnceFunc(func() { close(firstAttemptDone) })
	t.cache.Go(func(ctx context.Context) {
		for {
			t.receiveMessages(ctx, finishFirstAttempt)
			t.onConnectionChange(false)
			finishFirstAttempt()
			if wait.Sleep(ctx, topicRetryInterval) != nil {
				return
			}
		}
	})
	select {
	case <-firstAttemptDone:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// receiveMessages returns at the first error, because the client would reconnect silently and mask the lost messages.
func (t *topic) receiveMessages(ctx context.Context, onSubscribed func()) {
	subscription := t.cache.config.Redis.Subscribe(ctx, t.channel)
	defer subscription.Close()
	defer context.AfterFunc(ctx, func() { _ = subscription.Close() })()
	for pinged := false; ; {
		received, err := subscription.ReceiveTimeout(ctx, topicPingInterval)
		if err != nil {
			if pinged || !errors.Is(err, os.ErrDeadlineExceeded) || subscription.Ping(ctx) != nil {
				return
			}
			pinged = true
			continue
		}
		pinged = false
		switch received := received.(type) {
		case *redis.Subscription:
			t.onConnectionChange(true)
			onSubscribed()
		case *redis.Message:
			if sender, message, _ := strings.Cut(received.Payload, " "); sender != t.sender {
				t.deliver(message)
			}
		}
	}
}
