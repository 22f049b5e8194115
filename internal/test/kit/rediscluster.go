package kit

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const clusterSlots = 16384

// RedisCluster is masters with even shares of the slots, and no replicas. A node keeps its slots
// across a restart.
type RedisCluster struct {
	Nodes []*Redis
	t     testing.TB
}

// StartRedisCluster starts a cluster of the given size and waits until it serves.
func StartRedisCluster(t testing.TB, masters int, options RedisOptions) *RedisCluster {
	t.Helper()
	c := &RedisCluster{t: t}
	for i := range masters {
		busPort := portOf(FreeAddr(t))
		nodeOptions := options
		nodeOptions.Config = slices.Concat([]string{
			"cluster-enabled yes", "cluster-port " + busPort, "cluster-node-timeout 3000", "cluster-announce-ip 127.0.0.1",
		}, options.Config)
		node := StartRedis(t, nodeOptions)
		node.Do("cluster", "set-config-epoch", strconv.Itoa(i+1))
		node.Do("cluster", "addslotsrange", strconv.Itoa(i*clusterSlots/masters), strconv.Itoa((i+1)*clusterSlots/masters-1))
		for _, earlier := range c.Nodes {
			earlier.Do("cluster", "meet", "127.0.0.1", portOf(node.Addr), busPort)
		}
		c.Nodes = append(c.Nodes, node)
	}
	c.AwaitHealthy()
	return c
}

// URL is the BRIDGE_REDIS_URL of the whole.
func (c *RedisCluster) URL() string { return c.Nodes[0].scheme + "+cluster://" + redisAddrs(c.Nodes) }

// AwaitHealthy waits until every node says that all slots are served.
func (c *RedisCluster) AwaitHealthy() {
	c.t.Helper()
	for _, node := range c.Nodes {
		Eventually(c.t, "the cluster to be whole at "+node.Addr, func() bool {
			info := node.Client.ClusterInfo(context.Background()).Val()
			return strings.Contains(info, "cluster_state:ok") && strings.Contains(info, "cluster_slots_ok:"+strconv.Itoa(clusterSlots))
		})
	}
}
