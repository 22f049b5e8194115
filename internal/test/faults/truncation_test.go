package faults

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// The requests of a truncated log: those that stay, those that go, and those that take their offsets and more.
var keptRequests, oldRequests, newRequests = family("kept", 32), family("old", 32), family("new", 48)

func (r *rig) sendNow(ids []string) {
	r.t.Helper()
	for _, id := range ids {
		r.Produce(r.named(id, "delay-for", "0"))
	}
}

func (r *rig) wantTruncationHandled(bridge *kit.Process) {
	r.t.Helper()
	r.awaitFinished(time.Now())
	r.wantOnce(r.Collect(r.Target).All(), slices.Concat(keptRequests, oldRequests, newRequests))
	if reports := bridge.Log.Lines(`"level":"error"`, "truncated", `"first_offset":32`, `"last_offset":63`); len(reports) != 1 {
		r.t.Errorf("the errors that name the offsets are %q, want one", reports)
	}
	r.wantMetric(bridge, len(oldRequests), "delaybridge_offsets_lost_total")
}

// showFormerLeader makes the log look like that of another leader epoch, in which
// the new requests were the old ones and came a moment earlier.
func showFormerLeader(reply kmsg.Response) {
	const epochAt, checksumAt, checkedFrom, timestampAt = 12, 17, 21, 35
	for _, topic := range reply.(*kmsg.FetchResponse).Topics {
		for rest := topic.Partitions[0].RecordBatches; len(rest) > 0; {
			batch := rest[:epochAt+binary.BigEndian.Uint32(rest[8:])]
			copy(batch, bytes.ReplaceAll(batch, []byte("new-"), []byte("old-")))
			binary.BigEndian.PutUint32(batch[epochAt:], 7)
			binary.BigEndian.PutUint64(batch[timestampAt:], binary.BigEndian.Uint64(batch[timestampAt:])-1)
			binary.BigEndian.PutUint32(batch[checksumAt:], crc32.Checksum(batch[checkedFrom:], crc32.MakeTable(crc32.Castagnoli)))
			rest = rest[len(batch):]
		}
	}
}

func TestALogThatWasTruncatedAndHasGrownIsReadFromWhereItDiverged(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ down, shardLost, noCommits bool }{
		"while running": {}, "while down": {down: true}, "while down, with a shard to rebuild": {down: true, shardLost: true},
		"while commits fail": {noCommits: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, redis := newRigWithRedis(t, nil, kit.WithPartitions(1), neverGivesUp)
			proxy, throughProxy := r.kafkaProxy()
			proxy.Rewrite(kmsg.Fetch, showFormerLeader)
			bridge := r.start(throughProxy)
			r.sendNow(slices.Concat(keptRequests, newRequests[:len(oldRequests)]))
			r.awaitFinished(time.Now())

			if c.down {
				bridge.Stop()
			}
			if c.shardLost {
				redis.Do("del", r.keys(redis, "state")[0])
			}
			proxy.Refuse()
			proxy.Rewrite(kmsg.Fetch, nil)
			proxy.Rewrite(kmsg.OffsetForLeaderEpoch, func(reply kmsg.Response) {
				answer := &reply.(*kmsg.OffsetForLeaderEpochResponse).Topics[0].Partitions[0]
				answer.LeaderEpoch, answer.EndOffset = 7, int64(len(keptRequests))
			})
			r.sendNow(newRequests[len(oldRequests):])
			if c.noCommits {
				proxy.Offer(kit.Versions{kmsg.OffsetCommit: kit.NoVersion})
			}
			if proxy.Heal(); c.down {
				bridge.Start()
			}
			if c.noCommits {
				bridge.AwaitLog("truncated")
				bridge.Stop()
				proxy.Offer(nil)
				bridge.Start()
			}
			r.wantTruncationHandled(bridge)
		})
	}
}
