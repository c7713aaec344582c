package redis

import (
	"context"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/cachequake/cachequake/docker"
	"github.com/cachequake/cachequake/internal/backend"
)

const (
	clusterSize  = 3
	clusterSlots = 16384
)

// cluster is a Redis Cluster of primaries with no replicas, each with an equal range of slots.
type cluster struct {
	shards
	busPorts       []int
	isBootstrapped bool
}

func (f nodeFactory) newCluster(port int) (topology, error) {
	c := &cluster{}
	for i := range clusterSize {
		// The default bus port, the node's port plus 10000, is in the ephemeral port range.
		busPort, err := f.provisioner.ReservePort()
		if err != nil {
			return nil, err
		}
		node, err := f.newNode(fmt.Sprint("redis-", i), port, false, func(context.Context) string {
			return fmt.Sprintf("%scluster-port %d\n", docker.Cluster, busPort)
		})
		if err != nil {
			return nil, err
		}
		c.shards, c.busPorts, port = append(c.shards, node), append(c.busPorts, busPort), 0
	}
	return c, nil
}

func (c *cluster) ensureHealthy(ctx context.Context) error {
	if err := c.shards.ensureHealthy(ctx); err != nil {
		return err
	}
	if !c.isBootstrapped {
		if err := c.bootstrap(ctx); err != nil {
			return fmt.Errorf("bootstrap the Cluster: %w", err)
		}
		c.isBootstrapped = true
	}
	return forEachNode(ctx, c.shards, func(node *redisNode, ctx context.Context) error {
		return backend.WaitUntil(ctx, "the Cluster to serve every slot", node.checkClusterState)
	})
}

// checkClusterState returns an error unless the node reports that every slot is served.
// CLUSTER INFO has no section headers, which go-redis's INFO parser requires.
func (n *redisNode) checkClusterState(ctx context.Context) error {
	reply, err := n.runCommand(ctx, "CLUSTER", "INFO").Text()
	if err != nil {
		return fmt.Errorf("%s: %w", n.name, err)
	}
	for _, expected := range []string{"cluster_state:ok", fmt.Sprint("cluster_slots_ok:", clusterSlots)} {
		if !strings.Contains(reply, expected) {
			return fmt.Errorf("%s does not report %s", n.name, expected)
		}
	}
	return nil
}

// bootstrap assigns the slots and joins the nodes. It runs once, because each node persists its cluster configuration.
func (c *cluster) bootstrap(ctx context.Context) error {
	for i, node := range c.shards {
		commands := [][]any{
			{"CLUSTER", "SET-CONFIG-EPOCH", i + 1},
			{"CLUSTER", "ADDSLOTSRANGE", i * clusterSlots / clusterSize, (i+1)*clusterSlots/clusterSize - 1},
		}
		for j, peer := range c.shards[:i] {
			commands = append(commands, []any{"CLUSTER", "MEET", backend.Loopback, peer.Port(), c.busPorts[j]})
		}
		for _, command := range commands {
			if err := node.runCommand(ctx, command...).Err(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *cluster) clientOptions() *redis.UniversalOptions {
	return &redis.UniversalOptions{Addrs: listAddrs(c.shards), IsClusterMode: true}
}
