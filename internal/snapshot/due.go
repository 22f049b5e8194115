package snapshot

import (
	"time"

	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/statetopic"
)

const (
	// replayFloor is how many requests a rebuild may always have to read again.
	replayFloor = 100_000
	// leastSpacing bounds the records that a busy deployment writes to the state topic.
	leastSpacing = 2 * time.Second
)

// Interval returns the longest that a change goes without a snapshot: the setting, or less where the requests'
// retention calls for it. Two snapshots then leave half of that for an outage. A retention of 0 has no end.
func Interval(every, retention time.Duration) time.Duration {
	if retention > 0 {
		return max(min(every, retention/4), time.Second)
	}
	return every
}

// holdings is how many entries and tombstones all shards have.
type holdings struct {
	entries int64
	// falling means that a burst is going out, so that a snapshot will cost less in a moment.
	falling bool
}

func (h holdings) next(statuses []shard.Status) (next holdings) {
	for n := range statuses {
		next.entries += statuses[n].Pending + statuses[n].Tombstones
	}
	next.falling = next.entries > replayFloor/10 && next.entries < h.entries*9/10
	return next
}

// due reports whether a shard needs a snapshot.
func due(status *shard.Status, newest statetopic.Manifest, held holdings, l logs, every time.Duration) bool {
	if status.Saved != (shard.Saved{ID: newest.ID, At: newest.At}) || newest.ID == "" {
		return true
	}
	// The last quarter of the interval is for taking it.
	wait, age := Interval(every, l.retention).Milliseconds()*3/4, (time.Duration(status.Now-newest.At) * time.Millisecond).Abs()
	if age.Milliseconds() >= wait {
		// The one to fall back on must not be left behind by retention, nor keep what is finished for ever.
		if newest.Changed || status.UnsavedSince != 0 && status.Now-status.UnsavedSince >= wait {
			return true
		}
	}
	if age < leastSpacing {
		return false
	}

	var replay int64
	for source, now := range status.Checkpoints {
		start := l.starts[source]
		saved, known := newest.Checkpoints[source]
		if !known {
			saved.Offset = start
		}
		unsaved := now.Offset - saved.Offset
		replay += unsaved
		// The log was truncated, or is about to lose what only it has.
		if unsaved < 0 || unsaved > 0 && (start > saved.Offset || l.bySize[source.Topic] && unsaved > (now.Offset-start)/4) {
			return true
		}
	}
	// Each request then pays a constant share, and a rebuild reads no more than a multiple of what is held.
	// Loops lengthen the journal without any request.
	return !held.falling && (replay > max(replayFloor, 2*held.entries) || status.Journaled > max(replayFloor/4, 2*(status.Pending+status.Tombstones)))
}
