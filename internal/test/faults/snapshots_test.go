package faults

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// oftenSaved also has tombstones go at once, so that only a snapshot can keep a cancelled message from coming back.
var oftenSaved = kit.WithVars(kit.Vars{"BRIDGE_SNAPSHOT_EVERY": "2s", "BRIDGE_TOMBSTONE_TTL": "1s"})

// withoutSnapshots leaves the bridge a state topic that it cannot use.
func (r *rig) withoutSnapshots() { r.CreateTopic(r.stateTopic(), 1, nil) }

// awaitSaved waits until snapshots have every request sent so far.
func (r *rig) awaitSaved(bridge *kit.Process) {
	r.t.Helper()
	r.AwaitCommitted()
	stored := time.Now()
	kit.Eventually(r.t, "the snapshots", func() bool {
		asked, age := time.Now(), bridge.Metrics().Select("delaybridge_oldest_unsaved_seconds")
		return len(age) > 0 && age.Sum("delaybridge_oldest_unsaved_seconds") < asked.Sub(stored).Seconds()
	})
}

// expire deletes all that a topic holds, as retention does.
func (r *rig) expire(topic string) {
	r.t.Helper()
	var offsets kadm.Offsets
	for partition, end := range r.EndOffsets(topic) {
		offsets.AddOffset(topic, partition, end, -1)
	}
	kit.Retry(r.t, "records to be deleted", func(ctx context.Context) error {
		deleted, err := r.Admin.DeleteRecords(ctx, offsets)
		return errors.Join(err, deleted.Error())
	})
}

func (r *rig) deleteKeys(redis *kit.Redis, pattern string, every int) {
	r.t.Helper()
	for keys := range slices.Chunk(r.keys(redis, pattern), every) {
		redis.Do("del", keys[0])
	}
}

func (r *rig) wantNoErrors(bridges ...*kit.Process) {
	r.t.Helper()
	for _, bridge := range bridges {
		r.wantNone("errors in the log", bridge.Log.Lines(`"level":"error"`))
	}
}

func TestSchedulesOutliveRetentionAndAnyLossInRedis(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]func(r *rig, redis *kit.Redis, bridge *kit.Process, old []byte){
		"a flush":           func(_ *rig, redis *kit.Redis, _ *kit.Process, _ []byte) { redis.Do("flushall") },
		"an old copy":       func(_ *rig, redis *kit.Redis, _ *kit.Process, old []byte) { redis.Restore(old) },
		"every seventh key": func(r *rig, redis *kit.Redis, _ *kit.Process, _ []byte) { r.deleteKeys(redis, "*", 7) },
		"one lane": func(r *rig, redis *kit.Redis, _ *kit.Process, _ []byte) {
			r.deleteKeys(redis, "due:"+r.Topic("late"), 16)
		},
		"a flush, and the group": func(r *rig, redis *kit.Redis, bridge *kit.Process, _ []byte) {
			bridge.Stop()
			redis.Do("flushall")
			r.deleteGroup()
			bridge.Start()
		},
	} {
		if !fullSize && (name == "a flush" || name == "one lane") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, redis := newRigWithRedis(t, nil, oftenSaved)
			bridge, target := r.start(), r.Collect(r.Target)
			// These stay pending until their target exists.
			late, pending, loop := r.Topic("late"), family("pending", 1000), []string{"loop"}
			r.schedule(slices.Concat(pending, cancelled), "delay-for", "0", "delay-target", late)
			r.schedule(loop, "delay-every", "300ms", "delay-missed", "all")
			r.AwaitCommitted()
			old := redis.Snapshot()
			r.cancel(cancelled)
			r.schedule(finishedNamed, "delay-for", "0")
			r.awaitSaved(bridge)
			bridge.AwaitMetric(kit.Exactly(0), "delaybridge_tombstones")
			r.expire(r.Requests)
			finished := r.awaitMarked(time.Now())

			harm(r, redis, bridge, old)
			bridge.AwaitLog("rebuild finished")
			r.CreateTopic(late, 1, nil)
			r.awaitDueAfter(target, loop, time.Now())
			r.awaitFinished(time.Now())

			r.wantOnce(r.Collect(late).All(), pending)
			all := target.All()
			r.wantOnly(all, slices.Concat(finishedNamed, loop))
			r.wantEveryRun(all, loop)
			r.wantNoRepeatsBy(all, finished)
			r.wantNoErrors(bridge)
		})
	}
}

func TestWithoutSnapshotsARebuildKeepsWhatRedisStillHas(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil)
	r.withoutSnapshots()
	bridge, late := r.start(), r.Topic("late")
	r.schedule(keptFromBefore, "delay-for", "0", "delay-target", late)
	r.AwaitCommitted()
	r.expire(r.Requests)
	r.schedule(keptFromAfter, "delay-for", "0", "delay-target", late)
	r.AwaitCommitted()

	r.deleteKeys(redis, "due:*", 1)
	bridge.AwaitLog("rebuild finished")
	r.CreateTopic(late, 1, nil)
	r.awaitFinished(time.Now())
	r.wantOnce(r.Collect(late).All(), slices.Concat(keptFromBefore, keptFromAfter))
}

func TestNoErrorFiresForOffsetsOfWhichNothingWasPending(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil)
	r.withoutSnapshots()
	bridge := r.start()
	r.schedule(finishedNamed, "delay-for", "0")
	r.awaitFinished(time.Now())
	r.expire(r.Requests)
	r.schedule(keptFromAfter, "delay-for", "1h")
	r.AwaitCommitted()

	redis.Do("flushall")
	bridge.AwaitLog("rebuild finished")
	awaitPending(bridge, len(keptFromAfter))
	r.wantNoErrors(bridge)
}

func TestARebuildReadsOnlyTheLogThatFollowsItsSnapshots(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil, oftenSaved)
	bridge := r.start()
	r.schedule(keptFromBefore, "delay-for", "1h")
	r.schedule(finishedNamed, "delay-for", "0")
	r.awaitSaved(bridge)
	bridge.Stop()
	r.schedule(keptFromAfter, "delay-for", "1h")

	redis.Do("flushall")
	bridge.Start()
	awaitPending(bridge, len(keptFromBefore)+len(keptFromAfter))
	r.wantMetric(bridge, len(keptFromAfter), "delaybridge_requests_total")
}

// newestManifests returns the record that ended each shard's newest snapshot.
func (r *rig) newestManifests() map[string]kit.Delivery {
	newest := make(map[string]kit.Delivery)
	for _, d := range r.Collect(r.stateTopic()).All() {
		if parts := strings.Split(string(d.Key), "/"); parts[0] == "snapshot" && strings.Contains(string(d.Value), `"digest"`) {
			newest[parts[1]] = d
		}
	}
	return newest
}

func TestASnapshotThatIsNotWholeIsPassedOverForTheOneBefore(t *testing.T) {
	t.Parallel()
	// Each gives the values that are written over the manifest, and the reason that the log must give.
	for name, c := range map[string]struct {
		spoil  func(manifest string) string
		fenced bool
		reason string
	}{
		"torn":            {spoil: func(string) string { return "delaybridge 2\n{\"chunks\":1}" }, reason: "never finished"},
		"unreadable":      {spoil: func(m string) string { return m[:len(m)/2] }, reason: "manifest is damaged"},
		"altered":         {spoil: func(m string) string { return strings.Replace(m, `"at":1`, `"at":2`, 1) }, reason: "chunks are damaged"},
		"a chunk is gone": {spoil: func(m string) string { return strings.Replace(m, `"to":`, `"was_to":`, 1) }, reason: "some are gone"},
		"fenced":          {spoil: func(m string) string { return m }, fenced: true, reason: "had lost the shard"},
	} {
		if !fullSize && name != "altered" && name != "fenced" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, redis := newRigWithRedis(t, nil, oftenSaved)
			bridge := r.start()
			r.schedule(slices.Concat(keptFromBefore, cancelled), "delay-for", "1h")
			r.awaitSaved(bridge)
			r.expire(r.Requests)
			r.cancel(cancelled)
			r.schedule(keptFromAfter, "delay-for", "1h")
			r.awaitSaved(bridge)
			bridge.Stop()

			for number, m := range r.newestManifests() {
				if c.fenced {
					r.Produce(&kgo.Record{Topic: r.stateTopic(), Key: []byte("snapshot/" + number + "/NEXTOWNER"), Value: []byte("delaybridge 2\n{}")})
				}
				r.Produce(&kgo.Record{Topic: r.stateTopic(), Key: m.Key, Value: []byte(c.spoil(string(m.Value)))})
			}
			redis.Do("flushall")
			bridge.Start()
			bridge.AwaitLog("passing over a snapshot", c.reason)
			bridge.AwaitLog("rebuild finished")
			r.wantMetric(bridge, len(keptFromBefore)+len(keptFromAfter), "delaybridge_pending")
			r.wantNoErrors(bridge)
		})
	}
}

func (r *rig) forbidStateTopic(proxy *kit.KafkaProxy) {
	proxy.Rewrite(kmsg.Metadata, func(reply kmsg.Response) {
		for i, topic := range reply.(*kmsg.MetadataResponse).Topics {
			if topic.Topic != nil && *topic.Topic == r.stateTopic() {
				reply.(*kmsg.MetadataResponse).Topics[i].ErrorCode = kerr.TopicAuthorizationFailed.Code
			}
		}
	})
}

func TestARebuildWaitsForAStateTopicThatItMayNotRead(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil, oftenSaved, kit.WithVars(kit.Vars{"BRIDGE_CANCEL_GUARD": "1s"}))
	proxy, throughProxy := r.kafkaProxy()
	bridge, late := r.start(throughProxy), r.Topic("late")
	r.schedule(cancelled, "delay-for", "0", "delay-target", late)
	r.AwaitCommitted()
	old := redis.Snapshot()
	r.cancel(cancelled)
	r.schedule(keptFromAfter, "delay-for", "0", "delay-target", late)
	r.awaitSaved(bridge)
	r.expire(r.Requests)
	bridge.Stop()

	r.forbidStateTopic(proxy)
	redis.Restore(old)
	r.CreateTopic(late, 1, nil)
	bridge.Start()
	bridge.AwaitLog("rebuild is waiting", "Read on the topic")
	r.awaitNotReady(bridge, "being rebuilt")
	sleepUntil(time.Now().Add(3 * time.Second)) // past the cancel guard

	proxy.Rewrite(kmsg.Metadata, nil)
	r.awaitFinished(time.Now())
	r.wantOnce(r.Collect(late).All(), keptFromAfter)
	r.wantNoErrors(bridge)
}

func TestTheAgeOfUnsavedChangesShowsBesideTheRetention(t *testing.T) {
	t.Parallel()
	// The interval stays at its six hours, so only the retention can bring a snapshot about.
	r := newRig(t, kit.WithRequestConfig(kit.TopicConfig{"message.timestamp.type": "LogAppendTime", "retention.ms": "16000"}))
	bridge := r.start()
	bridge.AwaitMetric(kit.Exactly(16), "delaybridge_request_retention_seconds", "topic", r.Requests)
	bridge.AwaitMetric(kit.AtLeast(16), "delaybridge_snapshots_total")
	r.schedule(keptFromBefore, "delay-for", "1h")
	bridge.AwaitMetric(kit.AtLeast(1), "delaybridge_oldest_unsaved_seconds")
	r.awaitSaved(bridge)
}
