package faults

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// neverGivesUp turns a partition that delivery wrongly waits for into a failure.
var neverGivesUp = kit.WithVars(kit.Vars{"BRIDGE_CANCEL_GUARD": "1h"})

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
	kit.Eventually(r.t, "the request topic to be created again", func() bool {
		_, err := r.Admin.CreateTopic(r.t.Context(), partitions, -1, nil, r.Requests)
		return err == nil || r.HasTopic(r.Requests)
	})
}

func (r *rig) growRequests(to int) {
	r.t.Helper()
	kit.Retry(r.t, "partitions to be added", func(ctx context.Context) error {
		grown, err := r.Admin.UpdatePartitions(ctx, to, r.Requests)
		return errors.Join(err, grown.Error())
	})
	kit.Eventually(r.t, "the new partitions", func() bool { return len(r.EndOffsets(r.Requests)) == to })
	r.Client.PurgeTopicsFromClient(r.Requests) // it would refuse partitions that it has not heard of
}

func TestAddedPartitionsAreReadFromTheirStart(t *testing.T) {
	t.Parallel()
	r := newRig(t, neverGivesUp, kit.WithPartitions(1))
	target := r.Collect(r.Target)
	bridges := []*kit.Process{r.Spawn(), r.Spawn()}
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
	r := newRig(t, kit.WithPartitions(1), kit.WithVars(kit.Vars{"BRIDGE_TOMBSTONE_TTL": "0"}))
	proxy, throughProxy := r.kafkaProxy()
	bridge := r.start(throughProxy)
	bridge.Stop()

	r.growRequests(2)
	r.Produce(kit.OnPartition(1, r.named("cancelled", "delay-for", "1h")))
	r.Produce(r.Cancel("cancelled"))
	cancelledAt := time.Now()

	store := delaystore.New(r.Settings())
	defer store.Close()
	// The tick that takes a horizon past a cancel also clears its tombstone, unless the shard waits for another partition.
	cancelsShard := func() (status shard.Status, readPast bool) {
		statuses, err := store.Status(t.Context(), entry.ShardOf("cancelled"))
		if err != nil {
			t.Fatal(err)
		}
		return statuses[0], statuses[0].Times[statuses[0].Watched[0].Source].Horizon > cancelledAt.UnixMilli()
	}

	// The schedule is kept from the bridge. Without a heartbeat no shard is claimed, so none learns of its partition.
	proxy.Rewrite(kmsg.Fetch, func(reply kmsg.Response) {
		for _, topic := range reply.(*kmsg.FetchResponse).Topics {
			for i, p := range topic.Partitions {
				if p.Partition == 1 {
					topic.Partitions[i].RecordBatches = nil
				}
			}
		}
	})
	proxy.Rewrite(kmsg.SyncGroup, func(kmsg.Response) { proxy.HoldReplies(kmsg.Heartbeat) })
	bridge.Start()
	kit.Eventually(t, "intake to wait for the shards, or to read on without them", func() bool {
		_, readPast := cancelsShard()
		return readPast || len(bridge.Log.Lines("intake waits until every shard")) > 0
	})
	proxy.Rewrite(kmsg.SyncGroup, nil)
	proxy.Heal()
	var status shard.Status
	kit.Eventually(t, "the cancel's partition to be read past it", func() (readPast bool) {
		status, readPast = cancelsShard()
		return readPast
	})
	if status.Tombstones != 1 {
		t.Errorf("there are %d tombstones while the schedule is unread, want the cancel's", status.Tombstones)
	}

	proxy.Rewrite(kmsg.Fetch, nil)
	r.awaitFinished(time.Now())
	r.wantMetric(bridge, 0, "delaybridge_pending")
}

func TestATopicTakenOutOfTheSettingsLosesAndStallsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, neverGivesUp)
	target := r.Collect(r.Target)
	retired := r.CreateTopic(r.Topic("retired"), partitions, nil)
	both := kit.Vars{"BRIDGE_REQUEST_TOPICS": r.Requests + "," + retired}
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
