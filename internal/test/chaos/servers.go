//go:build chaos

package chaos

import (
	"maps"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

const clusterSize = 3

// servers are one broker and one Redis, or three brokers and a Redis Cluster.
type servers struct {
	kafka *kit.Kafka
	redis []*kit.Redis
	// keys reaches a key on whichever node has it.
	keys        redis.UniversalClient
	redisScheme string
}

func startServers(t *testing.T, cluster bool) servers {
	options := kit.RedisOptions{Config: []string{"shutdown-on-sigterm save"}}
	if !cluster {
		only := kit.StartRedis(t, options)
		return servers{kit.StartKafka(t, kit.KafkaOptions{Properties: withACLs}), []*kit.Redis{only}, only.Client, "redis://"}
	}
	// Kafka's own periodic change of leaders would be a fault that the checker knows nothing of.
	properties := maps.Clone(withACLs)
	properties["auto.leader.rebalance.enable"] = "false"
	kafka := kit.StartKafka(t, kit.KafkaOptions{Brokers: clusterSize, Properties: properties})
	nodes := kit.StartRedisCluster(t, clusterSize, options).Nodes
	keys := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{nodes[0].Addr}})
	t.Cleanup(func() { keys.Close() })
	return servers{kafka, nodes, keys, "redis+cluster://"}
}

func (r *rig) anyBroker() *kit.KafkaNode { return r.kafka.Nodes[r.random.IntN(len(r.kafka.Nodes))] }

func (r *rig) anyRedis() *kit.Redis { return r.redis[r.random.IntN(len(r.redis))] }

// copyRedis renews the old copy of each node.
func (r *rig) copyRedis() {
	for _, node := range r.redis {
		r.oldCopies[node] = node.Snapshot()
	}
}
