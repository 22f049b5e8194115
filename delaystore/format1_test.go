package delaystore

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// fixtureRow is one field of a hash, or one member of a sorted set, of shard 0.
// testdata/format1.json is what format 1 stored. It must never be regenerated.
type fixtureRow struct {
	Key   string   `json:"key"`
	Name  []byte   `json:"name"`
	Value []byte   `json:"value,omitempty"`
	Score *float64 `json:"score,omitempty"`
}

// format1Schedules are the fixture's, in the order of their scores. A cancel of "gone" follows them.
var format1Schedules = []entry.Entry{
	{ID: "order-42", Key: []byte("order-42"), Value: []byte{}, Progress: entry.Progress{Due: longAgo + 1, Run: 1}},
	{
		ID: "{~bBz_BFk.0}1.0", Opaque: true, ETF1: true, Value: []byte(strings.Repeat("packed ", 300)),
		Headers:  []kafka.Header{{Key: "null"}, {Key: "trace", Value: []byte{0, 255}}},
		Progress: entry.Progress{Due: longAgo + 2, Run: 1, FailingSince: longAgo + 3, MissingSince: longAgo + 4, LastError: "missing"},
	},
	{
		ID: "retry", Key: []byte("k"), Jitter: 900, Progress: entry.Progress{Due: longAgo + 5000, Run: 3},
		Loop: &delay.Loop{Every: time.Second, Factor: 1.5, MaxInterval: time.Hour, StartsAfterWait: true, Times: 9, AllMissed: true},
	},
	{
		ID: "daily", Key: []byte{}, Progress: entry.Progress{Due: longAgo + 72_000_000, Run: 1},
		Loop: &delay.Loop{Cron: "0 9 * * *", Zone: "Europe/Paris", End: time.UnixMilli(longAgo + 1<<35)},
	},
}

func TestFormat1Opens(t *testing.T) {
	s := newOneShard(t)
	text, err := os.ReadFile("testdata/format1.json")
	s.must(err)
	var rows []fixtureRow
	s.must(json.Unmarshal(text, &rows))
	namespace, _, _ := strings.Cut(s.keys[0][stateKey], ":")
	for _, row := range rows {
		if key := namespace + row.Key; row.Score != nil {
			s.must(s.redis.ZAdd(t.Context(), key, redis.Z{Score: *row.Score, Member: row.Name}).Err())
		} else {
			s.must(s.redis.HSet(t.Context(), key, row.Name, row.Value).Err())
		}
	}

	statuses, err := s.Status(t.Context(), 0)
	s.must(err)
	s.stored[0] = shard.Checkpoint{Offset: 5, Arrival: longAgo + 10, Known: true}
	if got := statuses[0]; got.Pending != 4 || got.Tombstones != 1 || got.Frontier != longAgo+8 || got.Checkpoints[partitionSource(0)] != s.stored[0] {
		t.Errorf("status: %+v", got)
	}

	s.must(s.claim(confirmed))
	s.write(1, entry.Entry{ID: "gone"}) // older than its cancel
	r := s.read(shard.Never)
	if len(r.Items) != len(format1Schedules) {
		t.Fatalf("read %d items, %v", len(r.Items), r.Err)
	}
	for i, want := range format1Schedules {
		want.Source, want.Offset, want.Timestamp, want.Arrival = partitionSource(0), int64(i), longAgo, longAgo
		want.Target, want.RequestTopic, want.Partition = "orders", "requests", delay.AnyPartition
		if got := r.Items[i]; got.Damage != nil || !reflect.DeepEqual(got.Entry, want) {
			t.Errorf("got %+v, %v\nwant %+v", got.Entry, got.Damage, want)
		}
	}

	// These are derived, not stored, but stored data depends on each of them.
	derived := []any{r.Items[2].FireAt(), entry.ShardOf("order-42"), entry.ShardOf("a{tag}"), entry.ShardOf("{~bBz_BFk.3}1.0"), hashTags}
	want := []any{int64(longAgo + 5775), 14, 1, 15, [entry.Shards]string{"u0", "qp", "dj", "wz", "d2", "pv", "uh", "iy", "ly", "h9", "uv", "q6", "9s", "qn", "dt", "ha"}}
	if !reflect.DeepEqual(derived, want) {
		t.Errorf("jitter, shards and hash tags are %v, want %v", derived, want)
	}
}
