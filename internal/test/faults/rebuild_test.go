package faults

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func usedMemory(t *testing.T, redis *kit.Redis, field string) int {
	t.Helper()
	bytes, err := strconv.Atoi(redis.Info(field))
	if err != nil {
		t.Fatalf("read %s: %v", field, err)
	}
	return bytes
}

func TestRedisMemoryDuringARebuildFollowsWhatIsPending(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil, producerTimestamps)
	r.withoutSnapshots()
	// Two days of order timeouts, each cancelled from another partition soon after it is set.
	orders, began := sized(60_000, 300_000), time.Now().Add(-48*time.Hour)
	padding, logBytes := strings.Repeat("x", 700), 0
	// Batches larger than a partition's share of a fetch would let the partitions drift apart by chance.
	client := r.NewClient(kgo.ProducerBatchMaxBytes(64 << 10))
	var records []*kgo.Record
	for i := range orders {
		id, at := padding[:200]+strconv.Itoa(i), began.Add(47*time.Hour/time.Duration(orders)*time.Duration(i))
		request, cancel := r.Request(padding, "delay-id", id, "delay-for", "100h"), r.Cancel(id)
		request.Partition, request.Timestamp = int32(i%partitions), at
		cancel.Partition, cancel.Timestamp = int32((i+1)%partitions), at.Add(time.Second)
		if records = append(records, request, cancel); len(records) >= 10_000 || i == orders-1 {
			r.ProduceWith(client, records...)
			records = nil
		}
		logBytes += len(padding) + 2*len(id)
	}
	r.schedule(keptFromBefore, "delay-for", "1h")
	bridge := r.start()
	r.awaitFinished(time.Now())

	redis.Kill()
	redis.Start()
	empty := usedMemory(t, redis, "used_memory")
	bridge.AwaitLog("rebuild finished")
	awaitPending(bridge, len(keptFromBefore))

	peak := usedMemory(t, redis, "used_memory_peak") - empty
	t.Logf("rebuilding from %d MB of requests took at most %.1f MB of Redis", logBytes>>20, float64(peak)/(1<<20))
	// Keeping only a tombstone for each order would take twice this at the quick size, and ten times at the full one.
	if limit := 18 << 20; peak > limit {
		t.Errorf("Redis grew by %d bytes, want no more than %d however long the log is", peak, limit)
	}
	r.wantOnce(r.Collect(r.Target).All(), nil)
}

func TestALongRebuildLogsItsProgress(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil)
	proxy, throughProxy := r.kafkaProxy()
	r.forbidStateTopic(proxy) // or the rebuild would wait for its fetches too
	bridge := r.start(throughProxy)
	r.schedule(keptFromBefore, "delay-for", "1h")
	r.awaitFinished(time.Now())
	snapshot := redis.Snapshot()
	r.schedule(keptFromAfter, "delay-for", "1h")
	r.awaitFinished(time.Now())

	proxy.HoldReplies(kmsg.Fetch)
	redis.Restore(snapshot)
	bridge.AwaitLog(`"rebuilding"`, `"offsets_left":`+strconv.Itoa(len(keptFromAfter)))
	r.wantMetric(bridge, 1, "delaybridge_rebuilding")

	proxy.Heal()
	bridge.AwaitLog("rebuild finished")
	bridge.AwaitMetric(kit.Exactly(0), "delaybridge_rebuilding")
	awaitPending(bridge, len(keptFromBefore)+len(keptFromAfter))
}

// Such requests are due before the time that finished work is recorded up to, from the moment they
// are stored. If that kept the record from moving, a rebuild would deliver all of them again.
func TestASteadyFlowOfOverdueRequestsIsRecordedAsFinished(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil, kit.WithPartitions(1))
	proxy, throughProxy := r.kafkaProxy()
	bridge := r.start(throughProxy)
	target := r.Collect(r.Target)
	r.awaitFinished(time.Now())

	proxy.Proxies[0].Delay(30 * time.Millisecond) // so that some are always on their way
	flow := r.startFlow(200, func(_ int, value string) *kgo.Record {
		return r.Request(value, "delay-until", kit.Millis(time.Now().Add(-time.Hour)))
	})
	finished := len(target.Await(200))
	r.awaitFinished(time.Now())
	redis.Do("flushall")
	bridge.AwaitLog("rebuild finished")
	sent := flow.stop()
	r.awaitFinished(time.Now())

	all := target.All()
	r.wantOnly(all, sent)
	r.wantNone("finished and delivered again", valuesWhere(repeats(all), func(d kit.Delivery) bool {
		return slices.Contains(kit.Values(all[:finished]), string(d.Value))
	}))
}

// deleteBelow removes the start of request partition 0, as retention does.
func (r *rig) deleteBelow(offset int64) {
	r.t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(r.Requests, 0, offset, -1)
	kit.Retry(r.t, "records to be deleted", func(ctx context.Context) error {
		deleted, err := r.Admin.DeleteRecords(ctx, offsets)
		return errors.Join(err, deleted.Error())
	})
}

func TestOffsetsThatKafkaNoLongerHasAreNamed(t *testing.T) {
	t.Parallel()
	// Each case has offsets 0 to 9 stored, sends 10 to 19, and then Kafka deletes those below 15.
	for name, c := range map[string]struct {
		harm               func(redis *kit.Redis, snapshot []byte)
		storeAll           bool
		firstLost, pending int
	}{
		"before they are read":  {harm: func(*kit.Redis, []byte) {}, firstLost: 10, pending: 15},
		"before a flush":        {harm: func(redis *kit.Redis, _ []byte) { redis.Do("flushall") }, storeAll: true, firstLost: 0, pending: 5},
		"before an old restore": {harm: (*kit.Redis).Restore, storeAll: true, firstLost: 10, pending: 15},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, redis := newRigWithRedis(t, nil)
			r.withoutSnapshots()
			send := func(prefix string) {
				for _, id := range family(prefix, 10) {
					r.Produce(r.named(id, "delay-for", "1h"))
				}
			}
			bridge := r.start()
			send("older")
			r.awaitFinished(time.Now())
			snapshot := redis.Snapshot()
			if !c.storeAll {
				bridge.Stop()
			}
			if send("newer"); c.storeAll {
				r.awaitFinished(time.Now())
				bridge.Stop()
			}
			r.deleteBelow(15)
			c.harm(redis, snapshot)
			bridge.Start()

			bridge.AwaitLog(`"level":"error"`, r.Requests+"/0", `"first_offset":`+strconv.Itoa(c.firstLost)+",", `"last_offset":14`)
			r.Produce(r.Request("still working", "delay-for", "0"))
			r.Collect(r.Target).AwaitValue("still working")
			awaitPending(bridge, c.pending)
			r.wantMetric(bridge, 15-c.firstLost, "delaybridge_offsets_lost_total", "topic", r.Requests, "partition", "0")
			r.wantMetric(bridge, 15, "delaybridge_offsets_lost_below", "topic", r.Requests, "partition", "0")
			bridge.AwaitMetric(kit.Exactly(0), "delaybridge_rebuilding")
		})
	}
}
