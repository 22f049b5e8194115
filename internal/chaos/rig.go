//go:build chaos

package chaos

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/chaos/checker"
	"github.com/delaybridge/delaybridge/internal/testkit"
)

const (
	instances = 3
	// sessionTimeout is below the default, so that a hundred faults fit in minutes.
	sessionTimeout = 4 * time.Second
	// cancelGuard outlasts any stall of the run, so that no delivered cancel has an excuse.
	cancelGuard  = 10 * time.Minute
	slowRecovery = 15 * time.Second
)

// rig is the system under test.
type rig struct {
	t     *testing.T
	env   *testkit.Env
	kafka *testkit.Kafka
	redis *testkit.Redis
	nodes []*node

	snapshot []byte
}

// node is an instance of the bridge, with network paths of its own.
type node struct {
	*testkit.Process
	t       *testing.T
	toKafka *testkit.KafkaProxy
	toRedis *testkit.Proxy
}

func startRig(t *testing.T) *rig {
	testkit.Binary(t)
	r := &rig{
		t: t, kafka: testkit.StartKafka(t, testkit.KafkaOptions{}),
		redis: testkit.StartRedis(t, testkit.RedisOptions{Config: []string{"shutdown-on-sigterm save"}}),
	}
	r.env = testkit.New(t, testkit.WithKafka(r.kafka.Brokers()), testkit.WithRedis(r.redis.URL()), testkit.WithoutTopics(),
		testkit.WithVars(testkit.Vars{"BRIDGE_SESSION_TIMEOUT": sessionTimeout.String(), "BRIDGE_CANCEL_GUARD": cancelGuard.String()}))
	// The broker stamps deliveries too, so that the bridge does not vouch for its own punctuality.
	brokerTime := testkit.TopicConfig{"message.timestamp.type": "LogAppendTime"}
	r.env.CreateTopic(r.env.Requests, requestPartitions, brokerTime)
	r.env.CreateTopic(r.env.Target, targetPartitions, brokerTime)
	r.env.CreateTopic(r.env.DeadLetters, 1, brokerTime)

	for range instances {
		n := &node{t: t, toKafka: testkit.NewKafkaProxy(t, r.kafka.Brokers()), toRedis: testkit.NewProxy(t, r.redis.Addr)}
		n.Process = r.env.Spawn(testkit.Vars{"BRIDGE_KAFKA_BROKERS": n.toKafka.Brokers(), "BRIDGE_REDIS_URL": "redis://" + n.toRedis.Addr})
		r.nodes = append(r.nodes, n)
	}
	for _, n := range r.nodes {
		n.AwaitReady()
	}
	return r
}

// stop is a graceful stop. A process that has only just started cannot handle a signal yet.
func (n *node) stop() {
	testkit.Retry(n.t, "the bridge to serve HTTP", func(context.Context) error {
		_, _, err := n.Get("/healthz")
		return err
	})
	n.Stop()
}

// strike inflicts a burst and waits for the recovery.
func (r *rig) strike(b burst, traffic *load) []checker.Fault {
	faults := make([]checker.Fault, len(b.blows))
	for i, blow := range b.blows {
		faults[i] = checker.Fault{Kind: blow.name, Cause: blow.cause, Start: now()}
		blow.inflict(r, r.nodes[blow.victim], blow.length)
		faults[i].End = now()
	}
	easing := time.AfterFunc(slowRecovery, func() { traffic.eased.Store(true) })
	r.awaitRecovery()
	easing.Stop()
	traffic.eased.Store(false)
	for i, blow := range b.blows {
		f := &faults[i]
		f.Since, f.Recovered = faults[0].Start, now()
		r.t.Logf("%d %s (instance %d) for %d ms, recovered %d ms later", f.Start, f.Kind, blow.victim, f.End-f.Start, f.Recovered-f.End)
	}
	return faults
}

// awaitRecovery waits until the instances say that they have caught up. Their word only paces the
// run: a false one would narrow the time in which the checker allows a duplicate.
func (r *rig) awaitRecovery() {
	const interval, calmLooks, looksPerComplaint = 300 * time.Millisecond, 2, 20
	began := time.Now()
	for looks, calm := 1, 0; calm < calmLooks; looks++ {
		time.Sleep(interval)
		err := r.trouble()
		if calm++; err == nil {
			continue
		}
		if calm = 0; time.Since(began) > testkit.Patience {
			r.t.Fatalf("no recovery after %s: %v", testkit.Patience, err)
		}
		if looks%looksPerComplaint == 0 {
			r.t.Logf("still recovering after %s: %v", time.Since(began).Round(time.Second), err)
		}
	}
}

func (r *rig) trouble() error {
	var partitions float64
	for i, n := range r.nodes {
		if !n.Running() {
			r.t.Fatalf("instance %d ended by itself with status %d", i, n.ExitCode())
		}
		metrics := n.Metrics()
		ready, rebuilding := gauge(metrics, "ready") == 1, gauge(metrics, "rebuilding") > 0
		held, overdue := gauge(metrics, "delivery_held") > 0, gauge(metrics, "oldest_overdue_seconds")
		if !ready || rebuilding || held || overdue > 1 {
			return fmt.Errorf("instance %d: ready %t, rebuilding %t, held %t, overdue %.1f s, lag %.0f",
				i, ready, rebuilding, held, overdue, gauge(metrics, "consumer_lag"))
		}
		partitions += gauge(metrics, "partitions_owned")
	}
	if partitions != requestPartitions {
		return errors.New("the group is rebalancing")
	}
	return nil
}

// gauge returns +Inf for a gauge that is not served, as those read from Redis are not while it is down.
func gauge(metrics testkit.Metrics, name string) float64 {
	if name = "delaybridge_" + name; len(metrics.Select(name)) > 0 {
		return metrics.Sum(name)
	}
	return math.Inf(1)
}

// drain waits until nothing is pending, and stops the instances, so that the topics are final.
func (r *rig) drain() {
	r.env.AwaitCommitted()
	testkit.Eventually(r.t, "nothing to be pending", func() bool {
		time.Sleep(200 * time.Millisecond)
		return gauge(r.nodes[0].Metrics(), "pending") == 0
	})
	for _, n := range r.nodes {
		n.stop()
	}
}
