//go:build faults

package faults

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// The cases take turns on one cluster, and alone, since three brokers are heavy to start and to run.
func TestThreeBrokers(t *testing.T) {
	cluster := kit.StartKafka(t, kit.KafkaOptions{Brokers: 3})
	t.Run("a hung broker holds up only the targets that it leads", func(t *testing.T) { hungTargetLeader(t, cluster) })
	t.Run("a hung broker holds up only the requests that it leads", func(t *testing.T) { hungRequestLeader(t, cluster) })
	t.Run("a change of leader repeats and reorders nothing", func(t *testing.T) { leaderChange(t, cluster) })
	t.Run("losing leaders and the coordinator loses nothing", func(t *testing.T) { leaderLoss(t, cluster) })
}

// leaders returns the id of each partition's leader, once all three brokers have its records.
func (r *rig) leaders(topic string) (ids []int32) {
	r.t.Helper()
	kit.Retry(r.t, "the replicas of "+topic+" to be in step", func(ctx context.Context) error {
		topics, err := r.Admin.ListTopics(ctx, topic)
		ids = nil
		for _, partition := range topics[topic].Partitions.Sorted() {
			if ids = append(ids, partition.Leader); len(partition.ISR) < 3 {
				err = errors.New("a replica is behind")
			}
		}
		return errors.Join(err, topics.Error())
	})
	return ids
}

func (r *rig) coordinator() (id int32) {
	r.t.Helper()
	kit.Retry(r.t, "the group's coordinator", func(ctx context.Context) error {
		found := r.Admin.FindGroupCoordinators(ctx, r.Name)[r.Name]
		id = found.NodeID
		return found.Err
	})
	return id
}

// partitionNotOn returns a partition whose leader is none of the given brokers.
func (r *rig) partitionNotOn(leaders []int32, brokers ...int32) int {
	r.t.Helper()
	partition := slices.IndexFunc(leaders, func(id int32) bool { return !slices.Contains(brokers, id) })
	if partition < 0 {
		r.t.Fatalf("the leaders %v are all among %v", leaders, brokers)
	}
	return partition
}

// The broker hangs for the bridge alone, so that Kafka does not fix it by moving its leaders.
func hungTargetLeader(t *testing.T, cluster *kit.Kafka) {
	r := newRig(t, kit.WithKafka(cluster.Brokers()), kit.WithPartitions(1), neverGivesUp, kit.WithVars(kit.Vars{"BRIDGE_RETRY_FOR": "1s"}))
	wide := r.CreateTopic(r.Topic("wide"), 3, nil)
	target, leaders := r.Collect(wide), r.leaders(wide)
	hung := r.partitionNotOn(leaders, r.leaders(r.Requests)[0], r.coordinator())
	// A bridge that wrongly gave up on the hung partition must be able to write its letter.
	for try := 0; r.leaders(r.DeadLetters)[0] == leaders[hung]; try++ {
		r.DeadLetters = r.CreateTopic(r.Topic("dead-"+strconv.Itoa(try)), 1, nil)
	}
	proxy, throughProxy := r.kafkaProxy()
	r.start(throughProxy, kit.Vars{"BRIDGE_DEAD_LETTER_TOPIC": r.DeadLetters})
	// They share a shard, so a bridge that waited for one would hold up the others.
	loops := family("{together}", len(leaders))
	for partition, id := range loops {
		r.Produce(r.named(id, "delay-target", wide, "delay-partition", strconv.Itoa(partition), "delay-every", tick.String(), "delay-missed", "all"))
	}
	r.awaitDueAfter(target, loops, time.Time{})

	proxy.Proxies[leaders[hung]-1].Hang()
	hungAt := time.Now()
	// This outlasts a publish's timeout.
	r.awaitDueAfter(target, slices.Delete(slices.Clone(loops), hung, hung+1), hungAt.Add(15*time.Second))
	r.wantNone("delivered through the hung broker", valuesWhere(target.SoFar(), func(d kit.Delivery) bool {
		return int(d.Partition) == hung && d.Due().After(hungAt)
	}))
	var latest time.Duration
	for _, d := range target.SoFar() {
		if d.Due().After(hungAt) {
			latest = max(latest, d.Timestamp.Sub(d.Due()))
		}
	}
	t.Logf("the other partitions' deliveries were at most %v late", latest)

	proxy.Heal()
	r.awaitFinished(time.Now())
	r.wantEveryRun(target.All(), loops)
	r.wantOnce(r.Collect(r.DeadLetters).All(), nil)
}

func hungRequestLeader(t *testing.T, cluster *kit.Kafka) {
	r := newRig(t, kit.WithKafka(cluster.Brokers()), kit.WithPartitions(3), kit.WithVars(kit.Vars{"BRIDGE_CANCEL_GUARD": "4s"}))
	target, leaders := r.Collect(r.Target), r.leaders(r.Requests)
	proxy, throughProxy := r.kafkaProxy()
	bridge := r.start(throughProxy)

	hung := r.partitionNotOn(leaders, r.leaders(r.Target)[0], r.coordinator())
	proxy.Proxies[leaders[hung]-1].Hang()
	values := family("from-partition", len(leaders))
	for partition, value := range values {
		r.Produce(kit.OnPartition(int32(partition), r.Request(value, "delay-for", "2s")))
	}
	// The others are stored at once, and delivered when the guard gives up on the hung one.
	r.wantOnce(target.Await(2), slices.Delete(slices.Clone(values), hung, hung+1))
	bridge.AwaitMetric(kit.Exactly(1), "delaybridge_cancel_guard_bypassed", "reason", "stalled")

	proxy.Heal()
	r.awaitFinished(time.Now())
	r.wantOnce(target.All(), values)
}

func leaderLoss(t *testing.T, cluster *kit.Kafka) {
	r := newRig(t, kit.WithKafka(cluster.Brokers()), neverGivesUp, kit.WithVars(kit.Vars{"BRIDGE_RETRY_FOR": "1s"}))
	target := r.Collect(r.Target)
	r.awaitShared(r.Spawn(), r.Spawn())
	flow := r.startMixedFlow(200)
	r.startLoops(target, slices.Concat(cancelledLoops, runningLoops))

	frozen := cluster.Node(r.leaders(r.Target)[0])
	frozen.Pause()
	r.awaitFreshDelivery(target)
	frozen.Resume()
	r.leaders(r.Requests)
	r.leaders(r.Target)
	r.leaders("__consumer_offsets")

	cluster.Node(r.coordinator()).Kill()
	r.cancel(cancelledLoops)
	cancelledAt := time.Now()
	r.awaitFreshDelivery(target)

	sent := flow.drain()
	all := target.All()
	r.wantOnly(all, slices.Concat(sent, cancelledLoops, runningLoops))
	r.wantEveryRun(all, runningLoops)
	r.wantCancelledFrom(all, cancelledLoops, cancelledAt)
	r.wantOnce(r.Collect(r.DeadLetters).All(), nil)
	t.Logf("%d deliveries, %d duplicates", len(all), len(repeats(all)))
}

// A broker that is starting can make a topic look missing, which a cut connection never does.
func TestKafkaStoppingAndStartingDeadLettersNothing(t *testing.T) {
	kafka := kit.StartKafka(t, kit.KafkaOptions{})
	r := newRig(t, kit.WithKafka(kafka.Brokers()), kit.WithVars(kit.Vars{"BRIDGE_RETRY_FOR": "1s", "BRIDGE_CANCEL_GUARD": "0"}))
	target := r.Collect(r.Target)
	bridge := r.start()
	r.startLoops(target, runningLoops)
	r.spread(dueDuringLoss, 0, func(value string) *kgo.Record { return r.Request(value, "delay-for", "3s") })
	r.AwaitCommitted()

	kafka.Kill()
	bridge.AwaitMetric(kit.AtLeast(float64(len(runningLoops))), "delaybridge_retrying")
	sleepUntil(time.Now().Add(4 * time.Second))
	kafka.Start()

	r.awaitFinished(time.Now())
	all := target.All()
	r.wantOnce(all, slices.Concat(runningLoops, dueDuringLoss))
	r.wantEveryRun(all, runningLoops)
	r.wantOnce(r.Collect(r.DeadLetters).All(), nil)
	bridge.AwaitReady()
}

func leaderChange(t *testing.T, cluster *kit.Kafka) {
	r := newRig(t, kit.WithKafka(cluster.Brokers()), neverGivesUp)
	target := r.Collect(r.Target)
	r.start()
	flow := r.startOrderedFlow(500)
	for _, crash := range []bool{false, true} {
		r.awaitFreshDelivery(target)
		leader := cluster.Node(r.leaders(r.Target)[0])
		if crash {
			leader.Kill()
		} else {
			leader.Stop()
		}
		r.awaitFreshDelivery(target)
		leader.Start()
	}
	sent := flow.drain()
	r.wantInOrder(target.All(), sent)
	r.leaders("__consumer_offsets")
}
