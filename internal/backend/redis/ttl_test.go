package redis

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachequake/cachequake/internal/backend"
)

// skewedRedis replies to TIME with a clock that is off by skew, and records each PEXPIREAT. It never dials.
type skewedRedis struct {
	skew     time.Duration
	expiries map[string]time.Time
}

func (*skewedRedis) DialHook(redis.DialHook) redis.DialHook { return nil }

func (r *skewedRedis) ProcessHook(redis.ProcessHook) redis.ProcessHook {
	return func(_ context.Context, command redis.Cmder) error {
		command.(*redis.TimeCmd).SetVal(time.Now().Add(r.skew))
		return nil
	}
}

func (r *skewedRedis) ProcessPipelineHook(redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(_ context.Context, commands []redis.Cmder) error {
		for _, command := range commands {
			r.expiries[command.Args()[1].(string)] = time.UnixMilli(command.Args()[2].(int64))
		}
		return nil
	}
}

func TestResumeTTLsUsesRedisClock(t *testing.T) {
	server := &skewedRedis{skew: -time.Hour, expiries: map[string]time.Time{}}
	editor := newKeyEditor("", "")
	defer editor.Close()
	editor.client(0).AddHook(server)
	origin := time.Now().Add(time.Minute)
	err := editor.ResumeTTLs(t.Context(), origin, []backend.PausedEntry{
		{CacheKey: backend.CacheKey{Name: "a"}, TTL: 2 * time.Second}, {CacheKey: backend.CacheKey{Name: "b"}, TTL: 2400 * time.Millisecond},
	})
	if err != nil {
		t.Fatal(err)
	}
	if offset := server.expiries["a"].Sub(origin.Add(server.skew + 2*time.Second)); offset.Abs() > time.Second {
		t.Errorf("the expiry is %s from its time on Redis's clock", offset)
	}
	if got := server.expiries["b"].Sub(server.expiries["a"]); got != 400*time.Millisecond {
		t.Errorf("the expiries are %s apart, want 400ms", got)
	}
}
