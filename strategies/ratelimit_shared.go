package strategies

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

// sharedMeterScript implements the four meters on Redis's clock, in microseconds. It returns the delay, or -1 to reject.
var sharedMeterScript = redis.NewScript(`
local key, algorithm = KEYS[1], ARGV[1]
local origin, window, maxCount = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local interval, burstTolerance = tonumber(ARGV[5]), tonumber(ARGV[6])
local clock = redis.call('TIME')
local now = clock[1] * 1e6 + clock[2]
local function setTTL(time) redis.call('PEXPIRE', key, math.ceil(time / 1000) + 1) end

if algorithm == 'fixed-window' then
  local index = math.floor((now - origin) / window)
  local state = redis.call('HMGET', key, 'index', 'count')
  local count = tonumber(state[1]) == index and tonumber(state[2]) or 0
  if count >= maxCount then return -1 end
  redis.call('HSET', key, 'index', index, 'count', count + 1)
  setTTL(window)
  return 0
elseif algorithm == 'sliding-window' then
  local oldest = redis.call('LINDEX', key, maxCount - 1)
  if oldest and tonumber(oldest) > now - window then return -1 end
  redis.call('LPUSH', key, now)
  redis.call('LTRIM', key, 0, maxCount - 1)
  setTTL(window)
  return 0
end
local scheduledAt = math.max(tonumber(redis.call('GET', key)) or 0, now)
if scheduledAt - now > burstTolerance then return -1 end
redis.call('SET', key, scheduledAt + interval)
setTTL(scheduledAt + interval - now)
return algorithm == 'leaky-bucket' and scheduledAt - now or 0`)

func (l *limiter) admitShared(ctx context.Context, totalLimit limit) (delay time.Duration, ok bool, err error) {
	c := l.cache
	var micros int64
	err = c.UseRedis(func() (err error) {
		micros, err = sharedMeterScript.Run(ctx, c.config.Redis, []string{c.config.Namespace + l.algorithm}, l.algorithm,
			c.Origin().UnixMicro(), totalLimit.window.Microseconds(), totalLimit.loadsPerWindow(), 1e6/totalLimit.rate, totalLimit.burstTolerance().Microseconds()).Int64()
		return err
	})
	return time.Duration(micros) * time.Microsecond, micros >= 0, err
}
