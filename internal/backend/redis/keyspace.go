package redis

import (
	"context"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/record"
)

// maxInspectedKeys bounds the delay between trials, whatever the key count.
const maxInspectedKeys = 50_000

func (o *observer) ListTopKeys(ctx context.Context) (record.Keyspace, error) {
	var primaries []*redis.Client
	for _, node := range o.nodes {
		if role, err := node.Do(ctx, "role").Slice(); err == nil && role[0] == "master" {
			primaries = append(primaries, node)
		}
	}
	var keyspace record.Keyspace
	for _, node := range primaries {
		config, err := node.ConfigGet(ctx, "maxmemory-policy").Result()
		if err != nil {
			return record.Keyspace{}, err
		}
		keyspace.FromLFU = strings.HasSuffix(config["maxmemory-policy"], "-lfu")
		databases, err := listDatabases(ctx, node)
		if err != nil {
			return record.Keyspace{}, err
		}
		for _, database := range databases {
			if err := scanDatabase(ctx, node, database, maxInspectedKeys/len(primaries)/len(databases), &keyspace); err != nil {
				return record.Keyspace{}, err
			}
		}
	}
	return keyspace, nil
}

// scanDatabase adds about maxKeys of one Redis database to keyspace.
func scanDatabase(ctx context.Context, node *redis.Client, database, maxKeys int, keyspace *record.Keyspace) error {
	conn := node.Conn()
	defer conn.Close()
	if err := conn.Select(ctx, database).Err(); err != nil {
		return err
	}
	defer conn.Select(context.WithoutCancel(ctx), 0) // the connection returns to node's pool
	var cursor uint64
	for keyCount := 0; keyCount < maxKeys; {
		keys, next, err := conn.Scan(ctx, cursor, "", 2000).Result()
		if err != nil {
			return err
		}
		measureKeys(ctx, conn, keys, keyspace)
		if cursor, keyCount = next, keyCount+len(keys); cursor == 0 {
			return nil
		}
	}
	keyspace.Partial = true
	return nil
}

func measureKeys(ctx context.Context, node redis.Cmdable, keys []string, keyspace *record.Keyspace) {
	mergeTopKeys := func(list []record.WeightedKey, queueCommand func(redis.Pipeliner, string) *redis.IntCmd) []record.WeightedKey {
		pipeline, weights := node.Pipeline(), make([]*redis.IntCmd, len(keys))
		for i, key := range keys {
			weights[i] = queueCommand(pipeline, key)
		}
		_, _ = pipeline.Exec(ctx) // a key that has expired since the scan is omitted
		for i, weight := range weights {
			if weight.Err() == nil {
				list = append(list, record.WeightedKey{Key: keys[i], Weight: weight.Val()})
			}
		}
		return backend.SelectTopKeys(list)
	}
	keyspace.Biggest = mergeTopKeys(keyspace.Biggest, func(p redis.Pipeliner, key string) *redis.IntCmd { return p.MemoryUsage(ctx, key) })
	if keyspace.FromLFU {
		keyspace.Hottest = mergeTopKeys(keyspace.Hottest, func(p redis.Pipeliner, key string) *redis.IntCmd { return p.ObjectFreq(ctx, key) })
	}
}
