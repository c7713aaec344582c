// Package redis holds the code specific to Redis and Valkey: starting each topology, and the commands that the harness sends.
package redis

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/scenarios"
)

// Deployment is the nodes that cachequake runs. It implements backend.ManagedCache.
type Deployment struct {
	*observer
	topology topology
}

// NewDeployment describes a topology's nodes to provisioner, and does not start them. firstPort is that of the first address in Endpoint, or 0.
func NewDeployment(provisioner backend.Provisioner, name scenarios.Topology, firstPort int, password string) (*Deployment, error) {
	topology, err := nodeFactory{provisioner, password}.newTopology(name, firstPort)
	if err != nil {
		return nil, err
	}
	options := topology.clientOptions()
	endpoint := backend.CacheEndpoint{
		Addrs: options.Addrs, MasterName: options.MasterName, Cluster: options.IsClusterMode, Password: password, PrimaryAddr: topology.dataNodes()[0].Addr(),
	}
	return &Deployment{observer: newObserver(endpoint, listAddrs(topology.dataNodes())), topology: topology}, nil
}

// Start returns once every node is ready, with a version such as "8.8.0".
func (d *Deployment) Start(ctx context.Context) (version string, err error) {
	if err := d.topology.ensureHealthy(ctx); err != nil {
		return "", err
	}
	return d.topology.dataNodes()[0].readVersion(ctx)
}

// Nodes are the data nodes, in a fixed order. Under Sentinel, the first is the primary when a trial begins.
func (d *Deployment) Nodes() []backend.Server { return asServers(d.topology.dataNodes()) }

// Primaries returns the nodes that have the primary role, running or not, in the order of Nodes.
func (d *Deployment) Primaries(ctx context.Context) ([]backend.Server, error) {
	primaries, err := d.topology.findPrimaries(ctx)
	return asServers(primaries), err
}

// ClientOptions returns new options with only the addresses and credentials set.
func (d *Deployment) ClientOptions() *redis.UniversalOptions {
	options := d.topology.clientOptions()
	options.Password = d.endpoint.Password
	return options
}

// Reset implements backend.CacheAdmin.
func (d *Deployment) Reset(ctx context.Context) error {
	if err := forEachNode(ctx, d.topology.dataNodes(), (*redisNode).finishLoading); err != nil {
		return err
	}
	if err := d.topology.ensureHealthy(ctx); err != nil {
		return err
	}
	primaries, err := d.topology.findPrimaries(ctx)
	if err != nil {
		return err
	}
	return forEachNode(ctx, d.topology.dataNodes(), func(node *redisNode, ctx context.Context) error {
		return node.reset(ctx, slices.Contains(primaries, node))
	})
}

// Flush implements backend.CacheAdmin.
func (d *Deployment) Flush(ctx context.Context, addr string) (keyCount int64, err error) {
	err = d.withClient(ctx, addr, func(client redis.UniversalClient) error {
		// Not a transaction: Redis rejects every queued command while it is over maxmemory.
		pipeline, info := client.Pipeline(), redis.NewInfoCmd(ctx, "info", "keyspace")
		_ = pipeline.Process(ctx, info) // it only queues the command
		pipeline.FlushAllAsync(ctx)
		_, err := pipeline.Exec(ctx)
		keyCount = countKeys(info)
		return err
	})
	// Freeing a million keys takes a core for a second. On a shared machine that would delay the first loads, and so enlarge the stampede.
	const minSlowKeyCount = 100_000
	for _, node := range d.topology.dataNodes() {
		if node.Addr() == addr && keyCount >= minSlowKeyCount {
			node.DeprioritiseThread("bio_lazy_free")
		}
	}
	return keyCount, err
}

// SetMemory implements backend.CacheAdmin.
func (d *Deployment) SetMemory(ctx context.Context, addr string, limit scenarios.Bytes, policy string) error {
	return d.withClient(ctx, addr, func(client redis.UniversalClient) error {
		limit := strconv.FormatInt(int64(limit), 10)
		if err := client.Do(ctx, "CONFIG", "SET", "maxmemory-policy", policy, "maxmemory", limit).Err(); err != nil {
			return err
		}
		actual, err := client.ConfigGet(ctx, "maxmemory*").Result()
		if err == nil && (actual["maxmemory"] != limit || actual["maxmemory-policy"] != policy) {
			err = fmt.Errorf("maxmemory=%s and maxmemory-policy=%s after CONFIG SET; expected %s and %s", actual["maxmemory"], actual["maxmemory-policy"], limit, policy)
		}
		return err
	})
}

// OpenKeyEditor implements backend.CacheAdmin.
func (d *Deployment) OpenKeyEditor() backend.KeyEditor {
	return newPrimariesEditor(d.topology, d.endpoint.Password)
}
