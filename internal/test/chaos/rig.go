//go:build chaos

package chaos

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/test/chaos/checker"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

const (
	instances = 3
	// sessionTimeout is below the default, so that a hundred faults fit in minutes.
	sessionTimeout = 4 * time.Second
	// takeoverAfter is the default.
	takeoverAfter = 1500 * time.Millisecond
	// cancelGuard outlasts any stall of the run, so that no delivered cancel has an excuse.
	cancelGuard  = 10 * time.Minute
	slowRecovery = 15 * time.Second
	// snapshotEvery lets retention pass a request within seconds, while many are still pending.
	snapshotEvery = 5 * time.Second
	// tombstoneTTL is short, so that only a snapshot keeps a cancelled schedule from coming back.
	tombstoneTTL = 5 * time.Second
	// retryFor outlasts the run, so that the failing target is owed every delivery.
	retryFor = 2 * time.Hour
	// attempts is how often a fault that aims at a moment is inflicted before the run goes on without it.
	attempts = 5
)

// rig is the system under test.
type rig struct {
	t   *testing.T
	env *kit.Env
	servers
	nodes []*node
	calls atomic.Uint32 // of the API

	requests  *archive
	manifests *manifests
	retention *retention

	random    *rand.Rand
	oldCopies map[*kit.Redis][]byte
	// missed is set by a fault that did not meet the moment that it aims at.
	missed bool
}

// node is an instance of the bridge, with network paths of its own.
type node struct {
	*kit.Process
	t       *testing.T
	toKafka *kit.KafkaProxy
	toRedis kit.Proxies
}

func startRig(t *testing.T, o options) *rig {
	kit.Binary(t)
	r := &rig{t: t, random: rand.New(rand.NewPCG(o.seed, 3)), servers: startServers(t, o.cluster), oldCopies: make(map[*kit.Redis][]byte)}
	r.env = kit.New(t, kit.WithKafka(r.kafka.Brokers()), kit.WithRedis(r.redisScheme+r.redis[0].Addr), kit.WithoutTopics(),
		kit.WithVars(kit.Vars{
			"BRIDGE_SESSION_TIMEOUT": sessionTimeout.String(), "BRIDGE_CANCEL_GUARD": cancelGuard.String(),
			"BRIDGE_SNAPSHOT_EVERY": snapshotEvery.String(), "BRIDGE_TOMBSTONE_TTL": tombstoneTTL.String(),
			"BRIDGE_RETRY_FOR": retryFor.String(), "BRIDGE_DELIVERY": o.delivery, "BRIDGE_TAKEOVER_AFTER": takeoverAfter.String(),
		}))
	createTopics(r.env)

	for range instances {
		n := &node{t: t, toKafka: kit.NewKafkaProxy(t, r.kafka.Brokers()), toRedis: kit.NewRedisProxies(t, r.redis...)}
		n.Process = r.env.Spawn(kit.Vars{"BRIDGE_KAFKA_BROKERS": n.toKafka.Brokers(), "BRIDGE_REDIS_URL": r.redisScheme + n.toRedis.Addrs()})
		r.nodes = append(r.nodes, n)
	}
	for _, n := range r.nodes {
		n.AwaitReady()
	}
	r.requests, r.manifests = startArchive(t, r.env), followManifests(t, r.env)
	r.retention = startRetention(t, r.env, r.requests, r.manifests)
	return r
}

// stop is a graceful stop. A process that has only just started cannot handle a signal yet.
func (n *node) stop() {
	n.awaitHTTP()
	n.Stop()
}

func (n *node) awaitHTTP() {
	kit.Retry(n.t, "the bridge to serve HTTP", func(context.Context) error {
		_, _, err := n.Get("/healthz")
		return err
	})
}

// strike inflicts a burst and waits for the recovery.
func (r *rig) strike(b burst, traffic *load) []checker.Fault {
	var faults []checker.Fault
	for _, blow := range b.blows {
		faults = append(faults, r.inflict(blow, traffic)...)
	}
	r.awaitRecovery(traffic)
	for i := range faults {
		faults[i].Since, faults[i].Recovered = faults[0].Start, now()
	}
	r.t.Logf("recovered %d ms later", now()-faults[len(faults)-1].End)
	return faults
}

// inflict returns a fault for each attempt, since one that misses its moment does harm too.
func (r *rig) inflict(b blow, traffic *load) (faults []checker.Fault) {
	for range attempts {
		starts := r.retention.logStarts()
		f := checker.Fault{Kind: b.name, Cause: b.cause, Hindrance: b.hindrance, LogStarts: starts[:], Start: now()}
		f.Kills, f.Full, f.Piecemeal = b.cause == checker.Crash || b.name == restoreKilled, b.name == redisFull, b.name == keysLost
		f.Silences = b.name == repliesLost || b.name == redisRestarted
		r.missed = false
		b.inflict(r, r.nodes[b.victim], b.length)
		if f.End = now(); r.missed {
			f.Kind += ", missed"
		}
		r.t.Logf("%d %s (instance %d) for %d ms", f.Start, f.Kind, b.victim, f.End-f.Start)
		if faults = append(faults, f); !r.missed {
			break
		}
		r.awaitRecovery(traffic) // or the moment may not come again
	}
	return faults
}

// awaitRecovery waits until the instances say that they have caught up. Their word only paces the
// run: a false one would narrow the time in which the checker allows a duplicate.
func (r *rig) awaitRecovery(traffic *load) {
	const interval, calmLooks, looksPerComplaint = 300 * time.Millisecond, 2, 20
	defer traffic.eased.Store(false)
	defer time.AfterFunc(slowRecovery, func() { traffic.eased.Store(true) }).Stop()
	began := time.Now()
	for looks, calm := 1, 0; calm < calmLooks; looks++ {
		time.Sleep(interval)
		err := r.trouble()
		if calm++; err == nil {
			continue
		}
		if calm = 0; time.Since(began) > kit.Patience {
			r.t.Fatalf("no recovery after %s: %v", kit.Patience, err)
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
		if held := gauge(metrics, "delivery_held") > 0; !ready || rebuilding || held || gauge(metrics, "redis_up") != 1 {
			return fmt.Errorf("instance %d: ready %t, rebuilding %t, held %t, lag %.0f", i, ready, rebuilding, held, gauge(metrics, "consumer_lag"))
		}
		partitions += gauge(metrics, "partitions_owned")
	}
	if partitions != requestPartitions {
		return errors.New("the group is rebalancing")
	}
	// The other targets lag on purpose.
	lateness, err := r.lateness(r.t.Context())
	if late := max(lateness[r.env.Target], lateness[r.env.DeadLetters]); late > caughtUpWithin {
		return fmt.Errorf("delivery is %d ms late", late)
	}
	return err
}

// gauge returns +Inf for a gauge that is not served, as those read from Redis are not while it is down.
func gauge(metrics kit.Metrics, name string) float64 {
	if name = "delaybridge_" + name; len(metrics.Select(name)) > 0 {
		return metrics.Sum(name)
	}
	return math.Inf(1)
}

// drain waits until nothing is pending, and stops the instances, so that the topics are final.
func (r *rig) drain() {
	r.env.AwaitCommitted()
	kit.Eventually(r.t, "nothing to be pending", func() bool {
		time.Sleep(200 * time.Millisecond)
		return gauge(r.nodes[0].Metrics(), "pending") == 0
	})
	for _, n := range r.nodes {
		n.stop()
	}
}
