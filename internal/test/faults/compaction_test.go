//go:build faults

package faults

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// awaitSnapshotted waits until the chunks that Kafka still serves hold all of some values, and none of others.
func (r *rig) awaitSnapshotted(present, absent []string) {
	r.t.Helper()
	client := r.Settings().NewKafka()
	defer client.Close()
	decoder, _ := zstd.NewReader(nil) // it has no options to refuse
	defer decoder.Close()
	kit.Retry(r.t, "the state topic's payloads", func(ctx context.Context) error {
		var held []byte
		topic, err := client.Topic(ctx, r.stateTopic())
		for partition := 0; err == nil && partition < len(topic.Leaders); partition++ {
			_, err = client.ReadRange(ctx, topic, int32(partition), 0, math.MaxInt64, func(record *kafkaio.Record) bool {
				// These snapshots are so small that each is one chunk.
				if _, stream, _ := bytes.Cut(record.Value, []byte("\n")); bytes.HasPrefix(record.Key, []byte("chunk/")) {
					if held, err = decoder.DecodeAll(stream, held); err != nil {
						r.t.Fatalf("%s: %v", record.Key, err)
					}
				}
				return true
			})
		}
		for _, id := range slices.Concat(present, absent) {
			if found := bytes.Contains(held, []byte(payloadOf(id))); err == nil && found != slices.Contains(present, id) {
				err = fmt.Errorf("that of %s is there: %v", id, found)
			}
		}
		return err
	})
}

func payloadOf(id string) string { return "<payload of " + id + ">" }

func (r *rig) scheduleWithPayloads(ids []string, headers ...string) {
	r.t.Helper()
	r.spread(ids, 0, func(id string) *kgo.Record {
		return r.Request(payloadOf(id), append([]string{"delay-id", id}, headers...)...)
	})
}

func TestFinishedPayloadsLeaveTheStateTopic(t *testing.T) {
	cluster := kit.StartKafka(t, kit.KafkaOptions{Properties: map[string]string{"log.cleaner.backoff.ms": "200"}})
	for name, meanwhile := range map[string]func(*rig){
		"idle": func(*rig) {},
		// Its snapshots are deleted all the time, and write to only one of the partitions.
		"one shard is busy": func(r *rig) { r.schedule([]string{"loop"}, "delay-every", "200ms") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, redis := newRigWithRedis(t, nil, kit.WithKafka(cluster.Brokers()), oftenSaved)
			r.CreateTopic(r.stateTopic(), 6, kit.TopicConfig{
				"cleanup.policy": "compact", "segment.ms": "4000", "max.compaction.lag.ms": "4000", "min.cleanable.dirty.ratio": "0.1", "delete.retention.ms": "1000",
			})
			bridge, late := r.start(), r.Topic("late")
			kept, delivered, dropped := family("kept", 64), family("delivered", 64), family("dropped", 64)
			r.scheduleWithPayloads(slices.Concat(kept, dropped), "delay-for", "1h")
			r.scheduleWithPayloads(delivered, "delay-for", "0", "delay-target", late)
			r.awaitSnapshotted(slices.Concat(kept, delivered, dropped), nil)

			meanwhile(r)
			r.cancel(dropped)
			r.CreateTopic(late, 1, nil)
			r.awaitSnapshotted(kept, slices.Concat(delivered, dropped))

			r.cancel([]string{"loop"})
			r.awaitSaved(bridge)
			r.expire(r.Requests)
			redis.Do("flushall")
			bridge.AwaitLog("rebuild finished")
			r.awaitMarked(time.Now())
			r.wantMetric(bridge, len(kept), "delaybridge_pending")
			if got := r.Collect(late).All(); len(got) != len(delivered) {
				t.Errorf("%d were delivered, want %d", len(got), len(delivered))
			}
			r.wantNone("snapshots passed over", bridge.Log.Lines("passing over"))
			r.wantNoErrors(bridge)
		})
	}
}
