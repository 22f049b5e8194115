package faults

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/testkit"
)

// neverGivesUp turns a partition that delivery wrongly waits for into a failure.
var neverGivesUp = testkit.WithVars(testkit.Vars{"BRIDGE_CANCEL_GUARD": "1h"})

func TestARecreatedRequestTopicLosesAndStallsNothing(t *testing.T) {
	t.Parallel()
	for name, down := range map[string]bool{"while running": false, "while down": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, neverGivesUp)
			target := r.Collect(r.Target)
			bridge := r.start()
			// Unnamed requests of the two topics have the same offsets, and must not replace each other.
			late, older, newer := r.Topic("late"), family("older", 16), family("newer", 64)
			unnamed := func(value string) *kgo.Record { return r.Request(value, "delay-for", "0", "delay-target", late) }
			r.spread(older, 0, unnamed)
			r.schedule(cancelled[:8], "delay-for", "1h")
			r.startLoops(target, runningLoops[:8])
			r.AwaitCommitted()

			if down {
				bridge.Stop()
			}
			r.DeleteTopic(r.Requests)
			if !down {
				r.awaitDueAfter(target, runningLoops[:8], time.Now().Add(timely))
			}
			r.recreateRequests()
			r.spread(newer, 0, unnamed)
			r.cancel(slices.Concat(cancelled[:8], runningLoops[:8]))
			if down {
				bridge.Start()
			}
			awaitPending(bridge, len(older)+len(newer))

			r.CreateTopic(late, 1, nil)
			awaitPending(bridge, 0)
			r.wantOnce(r.Collect(late).All(), slices.Concat(older, newer))
			r.wantOnce(target.All(), runningLoops[:8])
			r.wantMetric(bridge, 0, "delaybridge_redis_rollbacks_total")
		})
	}
}

// recreateRequests allows for the bridge having done it first, which it does after a while.
func (r *rig) recreateRequests() {
	r.t.Helper()
	r.Client.PurgeTopicsFromClient(r.Requests)
	testkit.Eventually(r.t, "the request topic to be created again", func() bool {
		_, err := r.Admin.CreateTopic(r.t.Context(), partitions, -1, nil, r.Requests)
		return err == nil || r.HasTopic(r.Requests)
	})
}

func (r *rig) growRequests(to int) {
	r.t.Helper()
	testkit.Retry(r.t, "partitions to be added", func(ctx context.Context) error {
		grown, err := r.Admin.UpdatePartitions(ctx, to, r.Requests)
		return errors.Join(err, grown.Error())
	})
	testkit.Eventually(r.t, "the new partitions", func() bool { return len(r.EndOffsets(r.Requests)) == to })
	r.Client.PurgeTopicsFromClient(r.Requests) // it would refuse partitions that it has not heard of
}

func TestAddedPartitionsAreReadFromTheirStart(t *testing.T) {
	t.Parallel()
	r := newRig(t, neverGivesUp, testkit.WithPartitions(1))
	target := r.Collect(r.Target)
	bridges := []*testkit.Process{r.Spawn(), r.Spawn()}
	r.awaitShared(bridges...)
	for _, id := range cancelled {
		r.Produce(r.named(id, "delay-for", "1h"))
	}
	r.AwaitCommitted()

	r.growRequests(partitions)
	r.schedule(finishedNamed, "delay-for", "0")
	r.cancel(cancelled)
	r.awaitFinished(time.Now())
	r.wantOnce(target.All(), finishedNamed)
	r.wantMetric(bridges[0], 0, "delaybridge_pending")
}

func TestACancelOutlivesTheFirstReadingOfAPartitionAddedWhileDown(t *testing.T) {
	t.Parallel()
	r := newRig(t, testkit.WithPartitions(1), testkit.WithVars(testkit.Vars{"BRIDGE_TOMBSTONE_TTL": "0"}))
	proxy, throughProxy := r.kafkaProxy()
	bridge := r.start(throughProxy)
	bridge.Stop()

	r.growRequests(2)
	// The schedule is several fetches deep in the new partition, and its cancel is read at once.
	for range 30 {
		filler := testkit.OnPartition(1, r.Cancel("filler"))
		filler.Value = make([]byte, 600<<10)
		r.Produce(filler)
	}
	r.Produce(testkit.OnPartition(1, r.named("cancelled", "delay-for", "1h")))
	r.Produce(r.Cancel("cancelled"))

	// A slow coordinator keeps the shards from learning of the partition as soon as intake does.
	proxy.HoldReplies(kmsg.Heartbeat)
	proxy.Nodes[0].Delay(5 * time.Millisecond)
	bridge.Start()
	proxy.AwaitHeldReply(kmsg.Heartbeat)
	sleepUntil(time.Now().Add(3 * time.Second))
	proxy.Heal()

	r.awaitFinished(time.Now())
	r.wantMetric(bridge, 0, "delaybridge_pending")
}

func TestATopicTakenOutOfTheSettingsLosesAndStallsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, neverGivesUp)
	target := r.Collect(r.Target)
	retired := r.CreateTopic(r.Topic("retired"), partitions, nil)
	both := testkit.Vars{"BRIDGE_REQUEST_TOPICS": r.Requests + "," + retired}
	onRetired := func(headers ...string) func(string) *kgo.Record {
		return func(id string) *kgo.Record {
			record := r.named(id, headers...)
			record.Topic = retired
			return record
		}
	}
	before := r.start(both)
	r.spread(runningLoops, 0, onRetired("delay-every", tick.String(), "delay-missed", "all"))
	r.AwaitCommitted(retired)

	// The settings change as in a rolling update: for a while, the instances disagree.
	after := r.Spawn()
	r.awaitShared(before, after)
	r.spread(finishedNamed, 0, onRetired("delay-for", "0"))
	r.AwaitCommitted(retired)
	before.Stop()
	r.awaitShared(after)

	r.spread(dueDuringLoss, 0, onRetired("delay-for", "0"))
	r.awaitDueAfter(target, runningLoops, time.Now().Add(2*timely))
	r.cancel(runningLoops)
	awaitPending(after, 0)
	r.wantOnce(target.All(), slices.Concat(runningLoops, finishedNamed))

	// Put back in the settings, it is read on from where it was left.
	after.Stop()
	before.Start()
	r.AwaitCommitted(retired)
	awaitPending(before, 0)
	r.wantOnce(target.All(), slices.Concat(runningLoops, finishedNamed, dueDuringLoss))
	r.wantEveryRun(target.All(), runningLoops)
}
