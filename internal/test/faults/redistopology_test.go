package faults

import (
	"context"
	"net"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestAFailoverBetweenReadingAndFinishingStrandsNothing(t *testing.T) {
	t.Parallel()
	sentinel := startSentinel(t, kit.RedisOptions{})
	r := newRig(t, kit.WithRedis(sentinel.URL()))
	target := r.Collect(r.Target)
	proxy, throughProxy := r.kafkaProxy()
	bridge := r.start(throughProxy)

	proxy.HoldReplies(kmsg.Produce)
	r.schedule(finishedNamed, "delay-for", "0")
	r.schedule(finishedLoops, "delay-for", "0", "delay-every", "200ms", "delay-times", "3")
	proxy.AwaitHeldReply(kmsg.Produce)
	awaitReplicated(t, sentinel)
	sentinel.Master().Kill()
	proxy.Heal()

	r.awaitFinished(time.Now().Add(time.Second))
	r.wantMetric(bridge, 0, "delaybridge_pending")
	all := target.All()
	r.wantOnly(all, slices.Concat(finishedNamed, finishedLoops))
	if got, want := len(all)-len(repeats(all)), len(finishedNamed)+3*len(finishedLoops); got != want {
		t.Errorf("%d occurrences were delivered, want %d", got, want)
	}
}

func TestARestartOfRedisWithItsDataCausesNoRebuildAndNoDuplicates(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, []string{"appendonly yes"})
	target := r.Collect(r.Target)
	bridge := r.start()
	flow := r.startMixedFlow(200)
	for range 2 {
		r.awaitFreshDelivery(target)
		redis.Restart()
	}

	sent := flow.drain()
	r.wantOnce(target.All(), sent)
	r.wantMetric(bridge, 0, "delaybridge_redis_rollbacks_total")
}

func TestLostRepliesFromRedisLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil)
	target := r.Collect(r.Target)
	proxy := kit.NewProxy(t, redis.Addr)
	r.start(kit.Vars{"BRIDGE_REDIS_URL": "redis://" + proxy.Addr})
	flow := r.startMixedFlow(500)
	r.awaitFreshDelivery(target)
	for range 20 {
		proxy.HangReplies()
		time.Sleep(50 * time.Millisecond)
		proxy.Cut()
		proxy.Heal()
		target.Await(len(target.SoFar()) + 20)
	}

	sent := flow.drain()
	r.wantOnce(target.All(), sent)
}

func TestMovingClusterSlotsLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, kit.RedisOptions{})
	r := newRig(t, kit.WithRedis(cluster.URL()))
	target := r.Collect(r.Target)
	bridge := r.start()
	r.schedule(keptFromBefore, "delay-for", "1h")
	flow := r.startMixedFlow(500)
	r.awaitFreshDelivery(target)

	from, to := cluster.Nodes[0], cluster.Nodes[1]
	for _, state := range r.keys(from, "state") {
		slot, _ := from.Do("cluster", "keyslot", state).Int()
		moveSlot(cluster, slot, from, to)
	}
	if left, _ := from.Do("dbsize").Int(); left > 0 {
		t.Errorf("%d keys stayed on the emptied node", left)
	}

	r.awaitFreshDelivery(target)
	sent := flow.drain()
	r.wantOnce(target.All(), sent)
	r.wantMetric(bridge, len(keptFromBefore), "delaybridge_pending")
	r.wantMetric(bridge, 0, "delaybridge_redis_rollbacks_total")
}

// moveSlot does what redis-cli's resharding does, but a key at a time, so that the bridge meets a
// shard whose keys are on two nodes.
func moveSlot(cluster *kit.RedisCluster, slot int, from, to *kit.Redis) {
	number, fromID, toID := strconv.Itoa(slot), nodeID(from), nodeID(to)
	host, port, _ := net.SplitHostPort(to.Addr)
	to.Do("cluster", "setslot", number, "importing", fromID)
	from.Do("cluster", "setslot", number, "migrating", toID)
	for {
		time.Sleep(100 * time.Millisecond)
		keys := from.Client.ClusterGetKeysInSlot(context.Background(), slot, 1).Val()
		if len(keys) == 0 {
			break
		}
		from.Do("migrate", host, port, "", "0", "60000", "keys", keys[0])
	}
	to.Do("cluster", "setslot", number, "node", toID)
	for _, node := range cluster.Nodes {
		node.Do("cluster", "setslot", number, "node", toID)
	}
}

func nodeID(node *kit.Redis) string {
	id, _ := node.Do("cluster", "myid").Text()
	return id
}
