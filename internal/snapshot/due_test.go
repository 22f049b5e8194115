package snapshot

import (
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/statetopic"
)

var source = entry.Source{Topic: entry.TagOfName("requests")}

func at(offset int64) map[entry.Source]shard.Checkpoint {
	return map[entry.Source]shard.Checkpoint{source: {Offset: offset, Known: true}}
}

func TestWhenASnapshotIsDue(t *testing.T) {
	const now, saved = 1_900_000_000_000, 1000
	for name, c := range map[string]struct {
		age, unsavedFor, retention     time.Duration
		offset, start, held            int64
		changed, bySize, falling, want bool
	}{
		"nothing has changed for a year":           {age: 8760 * time.Hour, offset: saved},
		"the one before is out of date":            {age: 6 * time.Hour, offset: saved, changed: true, want: true},
		"a change is young":                        {age: 8760 * time.Hour, unsavedFor: time.Hour, offset: saved + 1},
		"a change nears the interval":              {age: 5 * time.Hour, unsavedFor: 5 * time.Hour, offset: saved + 1, want: true},
		"a change nears a quarter of retention":    {age: time.Hour, unsavedFor: time.Hour, retention: 4 * time.Hour, offset: saved + 1, want: true},
		"the log is long beside what is held":      {age: time.Minute, offset: saved + 110_000, held: 1000, want: true},
		"the same, just after a snapshot":          {age: time.Second, offset: saved + 110_000, held: 1000},
		"the same, while a burst goes out":         {age: time.Minute, offset: saved + 110_000, held: 20_000, falling: true},
		"the log is no longer than what is held":   {age: time.Minute, offset: saved + 5_000_000, held: 5_000_000},
		"Kafka has deleted what only Redis has":    {age: time.Minute, offset: saved + 9, start: saved + 1, want: true},
		"Kafka has deleted what the snapshot has":  {age: time.Minute, offset: saved + 9, start: saved},
		"a quarter of a log cut by size is new":    {age: time.Minute, offset: saved + 400, bySize: true, want: true},
		"the log was truncated below the snapshot": {age: time.Minute, offset: saved - 1, want: true},
	} {
		newest := statetopic.Manifest{ID: "id", Contents: statetopic.Contents{At: now - c.age.Milliseconds(), Changed: c.changed, Checkpoints: at(saved)}}
		status := &shard.Status{Now: now, Saved: shard.Saved{ID: newest.ID, At: newest.At}, Checkpoints: at(c.offset)}
		if c.unsavedFor > 0 {
			status.UnsavedSince = now - c.unsavedFor.Milliseconds()
		}
		l := logs{starts: map[entry.Source]int64{source: c.start}, bySize: map[entry.TopicTag]bool{source.Topic: c.bySize}, retention: c.retention}
		if got := due(status, newest, holdings{c.held, c.falling}, l, 6*time.Hour); got != c.want {
			t.Errorf("%s: due is %v", name, got)
		}
	}
}

func TestWhenAShardNeedsItsSnapshot(t *testing.T) {
	snapshots := statetopic.Snapshots{
		{ID: "id", Contents: statetopic.Contents{Checkpoints: at(1000)}},
		{ID: "before", Contents: statetopic.Contents{Checkpoints: at(800)}},
	}
	for name, c := range map[string]struct {
		status      shard.Status
		start, held int64
		want        bool
	}{
		"it is empty":                          {held: 1_000_000, want: true},
		"it is further on":                     {status: shard.Status{Checkpoints: at(1001)}},
		"it lacks less than the snapshots has": {status: shard.Status{Checkpoints: at(900)}, held: 101},
		"it lacks more":                        {status: shard.Status{Checkpoints: at(900)}, held: 99, want: true},
		"the log no longer has what it lacks":  {status: shard.Status{Checkpoints: at(900)}, held: 101, start: 901, want: true},
		"retention may take what it lacks":     {status: shard.Status{Checkpoints: at(799)}, held: 1_000_000, want: true},
		"the log was truncated below both":     {status: shard.Status{Checkpoints: at(700), Saved: shard.Saved{ID: "id"}}},
		"it was rebuilt from the one before":   {status: shard.Status{Checkpoints: at(900), Saved: shard.Saved{ID: "id"}}},
	} {
		starts := func() map[entry.Source]int64 { return map[entry.Source]int64{source: c.start} }
		if got := needs(&c.status, snapshots, c.held, starts); got != c.want {
			t.Errorf("%s: needs is %v", name, got)
		}
	}
}

func TestRetentionIsTheSoonestThatARequestCanGo(t *testing.T) {
	for _, c := range []struct {
		policy, retention, cancels string
		want                       time.Duration
	}{
		{"delete", "60000", "1000", time.Minute},
		{"delete", "-1", "1000", 0},
		{"compact", "60000", "3600000", time.Hour},
		{"compact,delete", "60000", "3600000", time.Minute},
		{"compact", "60000", "9223372036854775807", 0},
		{"", "", "", 0},
	} {
		config := map[string]string{"cleanup.policy": c.policy, "retention.ms": c.retention, "delete.retention.ms": c.cancels}
		if got := RetentionOf(config); got != c.want {
			t.Errorf("%v: got %s, want %s", config, got, c.want)
		}
	}
}
