package redis

import (
	"context"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/suggest"
	"github.com/cachequake/cachequake/scenarios"
)

// topology is a way to deploy Redis.
type topology interface {
	// dataNodes returns the nodes that store keys.
	dataNodes() []*redisNode
	findPrimaries(ctx context.Context) ([]*redisNode, error)
	// ensureHealthy makes every node run in its initial role, from any state, including before the first start.
	ensureHealthy(ctx context.Context) error
	clientOptions() *redis.UniversalOptions
}

func (f nodeFactory) newTopology(name scenarios.Topology, firstPort int) (topology, error) {
	switch name {
	case scenarios.Single:
		node, err := f.newNode("redis", firstPort, false, func(context.Context) string { return "" })
		if err != nil {
			return nil, err
		}
		return shards{node}, nil
	case scenarios.Sentinel:
		return f.newSentinelTopology(firstPort)
	case scenarios.Cluster:
		return f.newCluster(firstPort)
	}
	return nil, suggest.Unknown("topology", string(name), []scenarios.Topology{scenarios.Single, scenarios.Sentinel, scenarios.Cluster})
}

// shards is a topology of permanent primaries. A single Redis is one shard.
type shards []*redisNode

func (s shards) dataNodes() []*redisNode { return s }

func (s shards) findPrimaries(context.Context) ([]*redisNode, error) { return s, nil }

func (s shards) ensureHealthy(ctx context.Context) error {
	return forEachNode(ctx, s, (*redisNode).EnsureRunning)
}

func (s shards) clientOptions() *redis.UniversalOptions {
	return &redis.UniversalOptions{Addrs: listAddrs(s)}
}

// forEachNode calls operation on the nodes concurrently.
func forEachNode(ctx context.Context, nodes []*redisNode, operation func(*redisNode, context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range nodes {
		group.Go(func() error { return operation(node, ctx) })
	}
	return group.Wait()
}

func listAddrs(nodes []*redisNode) (addrs []string) {
	for _, node := range nodes {
		addrs = append(addrs, node.Addr())
	}
	return addrs
}

func asServers(nodes []*redisNode) (servers []backend.Server) {
	for _, node := range nodes {
		servers = append(servers, node)
	}
	return servers
}
