package delaystore

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"slices"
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

// sampleSchedules are the fixture's, in the order of their scores. A cancel of "gone" follows them.
var sampleSchedules = []entry.Entry{
	{ID: "order-42", Key: []byte("order-42"), Value: []byte{}, Progress: entry.Progress{Due: longAgo + 1, Run: 1}},
	{
		ID: "{~bBz_BFk.0}1.0", Opaque: true, ETF1: true, Value: []byte(strings.Repeat("packed ", 300)),
		Headers:  []kafka.Header{{Key: "null"}, {Key: "trace", Value: []byte{0, 255}}},
		Progress: entry.Progress{Due: longAgo + 2, Run: 1},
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

func (s *oneShard) load(fixture string) {
	t := s.t
	text, err := os.ReadFile("testdata/" + fixture)
	s.must(err)
	var rows []fixtureRow
	s.must(json.Unmarshal(text, &rows))
	namespace, _, _ := strings.Cut(s.keys[0].state(), ":")
	for _, row := range rows {
		if key := namespace + row.Key; row.Score != nil {
			s.must(s.redis.ZAdd(t.Context(), key, redis.Z{Score: *row.Score, Member: row.Name}).Err())
		} else {
			s.must(s.redis.HSet(t.Context(), key, row.Name, row.Value).Err())
		}
	}
}

func TestFormat1Opens(t *testing.T) {
	s := newOneShard(t)
	s.load("format1.json")
	statuses, err := s.Status(t.Context(), 0)
	s.must(err)
	s.stored[0] = shard.Checkpoint{Offset: 5, Arrival: longAgo + 10, Known: true}
	if got := statuses[0]; !got.Outdated || got.Pending != 4 || got.Tombstones != 1 || got.Frontier != longAgo+8 || got.Checkpoints[partitionSource(0)] != s.stored[0] {
		t.Errorf("status: %+v", got)
	}

	// An instance that stands by answers the API from data that it may not upgrade yet.
	census, err := s.Census(t.Context())
	if s.must(err); census.All.Pending != 4 {
		t.Errorf("%d are counted before the upgrade", census.All.Pending)
	}
	ticks := []shard.Tick{{Moves: []shard.Move{{Source: partitionSource(1)}}}}
	if s.Tick(t.Context(), ticks); !errors.Is(ticks[0].Err, shard.ErrOutdated) {
		t.Errorf("a tick before the upgrade got %v", ticks[0].Err)
	}

	s.must(s.claim(confirmed))
	if got := s.status(); got.Outdated || got.Pending != 4 || got.UpgradedAt[partitionSource(0)] != 5 {
		t.Errorf("status after the upgrade: %+v", got)
	}
	s.write(1, entry.Entry{ID: "gone"}) // older than its cancel
	r := s.read(shard.Never)
	s.expectSample(r.Items)

	if at := s.status().DamagedAt; at != 0 {
		t.Errorf("the upgrade left counts that do not hold, at %d", at)
	}

	// These are derived, not stored, but stored data depends on each of them.
	derived := []any{r.Items[2].FireAt(), entry.ShardOf("order-42"), entry.ShardOf("a{tag}"), entry.ShardOf("{~bBz_BFk.3}1.0"), hashTags}
	want := []any{int64(longAgo + 5775), 14, 1, 15, [entry.Shards]string{"u0", "qp", "dj", "wz", "d2", "pv", "uh", "iy", "ly", "h9", "uv", "q6", "9s", "qn", "dt", "ha"}}
	if !reflect.DeepEqual(derived, want) {
		t.Errorf("jitter, shards and hash tags are %v, want %v", derived, want)
	}
}

func (s *oneShard) expectSample(items []shard.Item) {
	s.t.Helper()
	if len(items) != len(sampleSchedules) {
		s.t.Fatalf("read %d items", len(items))
	}
	slices.SortFunc(items, func(a, b shard.Item) int { return cmp.Compare(a.Offset, b.Offset) })
	for i, want := range sampleSchedules {
		want.Source, want.Offset, want.Timestamp, want.Arrival = partitionSource(0), int64(i), longAgo, longAgo
		want.Target, want.RequestTopic, want.Partition = "orders", "requests", delay.AnyPartition
		if got := items[i]; got.Damage != nil || !reflect.DeepEqual(got.Entry, want) {
			s.t.Errorf("got %+v, %v\nwant %+v", got.Entry, got.Damage, want)
		}
	}
}

// testdata/format2.json has the same schedules, with the first set aside, and one more for another target.
func TestFormat2Opens(t *testing.T) {
	s := newOneShard(t)
	s.load("format2.json")
	s.must(s.claim(confirmed))
	r := s.readWith(shard.Read{Unguarded: shard.Never, Busy: []shard.Lane{{Target: "mail"}}})
	s.expectSample(r.Items)
	if got, want := r.Items[0], (shard.Trouble{RetryAt: longAgo + 9, Since: longAgo, Error: "no leader"}); got.Lane != orders.ForPartition(2) || *got.Trouble != want {
		t.Errorf("the first is in %s, with %+v", got.Lane, got.Trouble)
	}
	found, err := s.Lookup(t.Context(), "traced-2")
	if s.must(err); found.Entry == nil || found.Entry.Headers[0].Key != "traceparent" {
		t.Errorf("got %+v", found.Entry)
	}
	s.stored[0] = s.status().Checkpoints[partitionSource(0)]
	if tick := s.tick(1); tick.Tombstones != 1 {
		t.Errorf("got %+v", tick)
	}
}
