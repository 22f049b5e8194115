//go:build faults

package kit_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func awaitWrite(t *testing.T, url string) {
	t.Helper()
	s, err := settings.FromMap(kit.Vars{"BRIDGE_REDIS_URL": url})
	if err != nil {
		t.Fatal(err)
	}
	client := s.NewRedis()
	defer client.Close()
	for _, key := range []string{"a", "b", "c"} { // one for each third of the slots
		kit.Retry(t, "a write", func(ctx context.Context) error { return client.Set(ctx, key, "set", 0).Err() })
	}
}

func TestSentinelPromotesItsReplica(t *testing.T) {
	for _, program := range []kit.RedisProgram{kit.RedisOnPath, kit.Redis8, kit.Valkey} {
		t.Run(string(program), func(t *testing.T) {
			t.Parallel()
			sentinel := kit.StartSentinel(t, kit.RedisOptions{Program: program})
			replica := sentinel.Replica()
			sentinel.Failover()
			awaitWrite(t, sentinel.URL())
			if role := replica.Info("role"); role != "master" {
				t.Errorf("the replica's role is %q", role)
			}
		})
	}
}

func TestRedisClusterKeepsItsSlotsAcrossARestart(t *testing.T) {
	t.Parallel()
	cluster := kit.StartRedisCluster(t, 3, kit.RedisOptions{})
	cluster.Nodes[1].Restart()
	cluster.AwaitHealthy()
	awaitWrite(t, cluster.URL())
	for _, node := range cluster.Nodes {
		if keys := node.Do("dbsize").Val(); keys != int64(1) {
			t.Errorf("%s holds %v keys, want 1", node.Addr, keys)
		}
	}
}

func TestThreeBrokersOutliveTheLossOfALeader(t *testing.T) {
	kafka := kit.StartKafka(t, kit.KafkaOptions{Brokers: 3})
	env := kit.New(t, kit.WithKafka(kafka.Brokers()))
	env.Produce(&kgo.Record{Topic: env.Target, Value: []byte("before")})
	topics, err := env.Admin.ListTopics(t.Context(), env.Target)
	if err != nil {
		t.Fatal(err)
	}
	leader := kafka.Node(topics[env.Target].Partitions[0].Leader)
	leader.Kill()
	env.Produce(&kgo.Record{Topic: env.Target, Value: []byte("after")})
	leader.Start()
	if got := kit.Values(env.Collect(env.Target).All()); !slices.Equal(got, []string{"before", "after"}) {
		t.Errorf("the topic holds %q", got)
	}
}

func TestNoClientGoesRoundTheProxiesToARedisCluster(t *testing.T) {
	t.Parallel()
	proxies := kit.NewRedisProxies(t, kit.StartRedisCluster(t, 3, kit.RedisOptions{}).Nodes...)
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{proxies[0].Addr}})
	defer client.Close()
	err := client.ForEachMaster(t.Context(), func(ctx context.Context, node *redis.Client) error {
		if addr := node.Options().Addr; !strings.Contains(proxies.Addrs(), addr) {
			t.Errorf("%s is none of %s", addr, proxies.Addrs())
		}
		return node.Ping(ctx).Err()
	})
	if err != nil {
		t.Error(err)
	}
}
