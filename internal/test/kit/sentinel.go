package kit

import (
	"context"
	"errors"
	"net"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"
)

const masterName = "main"

// Sentinel is a master and a replica, watched by one Sentinel with a quorum of one. It takes a
// master that has not answered for a second to be down.
type Sentinel struct {
	Nodes   []*Redis // the first starts as the master
	Watcher *Redis

	t      testing.TB
	client *redis.SentinelClient
}

// StartSentinel waits until a failover could succeed. The options' Config is for the two data
// nodes, and watcherConfig is for the Sentinel.
func StartSentinel(t testing.TB, options RedisOptions, watcherConfig ...string) *Sentinel {
	t.Helper()
	master := StartRedis(t, options)
	options.Config = append(slices.Clone(options.Config), "replicaof 127.0.0.1 "+portOf(master.Addr))
	replica := StartRedis(t, options)
	// A Sentinel that misses the replica at first looks again only after 10 s.
	Eventually(t, "the replica to follow", func() bool { return replica.Info("master_link_status") == "up" })

	options.Config = watcherConfig
	watcher := newRedis(t, options, "+monitor master",
		"sentinel monitor "+masterName+" 127.0.0.1 "+portOf(master.Addr)+" 1",
		"sentinel down-after-milliseconds "+masterName+" 1000",
		"sentinel failover-timeout "+masterName+" 5000")
	watcher.command = append(watcher.command, "--sentinel")
	watcher.Start()

	s := &Sentinel{Nodes: []*Redis{master, replica}, Watcher: watcher, t: t}
	s.client = redis.NewSentinelClient(&redis.Options{Addr: watcher.Addr, Protocol: 2, TLSConfig: watcher.Client.Options().TLSConfig})
	t.Cleanup(func() { s.client.Close() })
	s.AwaitReplica()
	return s
}

// URL is the BRIDGE_REDIS_URL of the whole.
func (s *Sentinel) URL() string {
	return s.Watcher.scheme + "+sentinel://" + s.Watcher.Addr + "/" + masterName
}

// Master returns the node that the Sentinel now names.
func (s *Sentinel) Master() *Redis {
	s.t.Helper()
	var hostAndPort []string
	Retry(s.t, "the Sentinel to name a master", func(ctx context.Context) (err error) {
		hostAndPort, err = s.client.GetMasterAddrByName(ctx, masterName).Result()
		return err
	})
	if s.Nodes[0].Addr == net.JoinHostPort(hostAndPort[0], hostAndPort[1]) {
		return s.Nodes[0]
	}
	return s.Nodes[1]
}

// Replica returns the other node.
func (s *Sentinel) Replica() *Redis {
	s.t.Helper()
	if s.Master() == s.Nodes[0] {
		return s.Nodes[1]
	}
	return s.Nodes[0]
}

// AwaitReplica waits until the Sentinel knows of a replica that follows the master.
func (s *Sentinel) AwaitReplica() {
	s.t.Helper()
	Retry(s.t, "the Sentinel to see a replica", func(ctx context.Context) error {
		replicas, err := s.client.Replicas(ctx, masterName).Result()
		if err == nil && (len(replicas) == 0 || replicas[0]["flags"] != "slave" || replicas[0]["master-link-status"] != "ok") {
			return errors.New("none is in step")
		}
		return err
	})
}

// Failover kills the master and waits until the Sentinel has promoted the replica. It returns the
// killed node, which the Sentinel turns into a replica some time after its Start.
func (s *Sentinel) Failover() *Redis {
	s.t.Helper()
	old := s.Master()
	old.Kill()
	Eventually(s.t, "the replica's promotion", func() bool { return s.Master() != old })
	return old
}
