package consumer

import (
	"cmp"
	"maps"
	"slices"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	// These keep a mark within the 4096 bytes that Kafka allows.
	maxTargetMarks, maxSharing = 16, 200
	// maxEarlier checkpoints, one a tick, reach back a minute or so.
	maxEarlier = 256
	// notePatience is how many ticks of a partition that is being read may wait for notes. Notes
	// that take longer have trouble of their own, which must not make a rebuild repeat more.
	notePatience = 10
)

// markKeeper works out what one request partition may record as finished.
type markKeeper struct {
	// confirmed holds what each shard last vouched for. A mark that was true stays true.
	confirmed [entry.Shards]entry.Marks
	// held has what a shard vouched for while it may have had notes. A schedule that is replaced counts as finished
	// at once, and a replay does not store what is finished, so only the note could still give its event.
	held [entry.Shards]*heldMarks
	// earlier holds checkpoints that the partition has passed, from the oldest.
	earlier []shard.Checkpoint
}

type heldMarks struct {
	entry.Marks
	since    int64 // the tick's time
	patience int
}

func (k *markKeeper) passed(c shard.Checkpoint) {
	if last := len(k.earlier) - 1; last < 0 || k.earlier[last] != c {
		k.earlier = append(k.earlier[max(0, last+2-maxEarlier):], c)
	}
}

// confirm takes the word of a tick, whose shard has the partition below stored, once the notes from before it have gone.
// It takes nothing below the mark. moving says that the partition's frontier has, since the last tick.
func (k *markKeeper) confirm(t *shard.Tick, stored int64, mark entry.Marks, moving bool) {
	confirmed, notesThrough := &k.confirmed[t.Shard], t.NotesThrough()
	if held := k.held[t.Shard]; held != nil {
		if moving {
			held.patience--
		}
		if notesThrough >= held.since || held.patience == 0 {
			*confirmed, k.held[t.Shard] = held.Marks, nil
		}
	}
	switch {
	case !(entry.Done{Offset: stored, Through: t.Through}).Includes(mark.Done):
	case notesThrough >= t.Now:
		*confirmed, k.held[t.Shard] = k.marksOf(t, stored, mark), nil
	case k.held[t.Shard] == nil:
		k.held[t.Shard] = &heldMarks{k.marksOf(t, stored, mark), t.Now, notePatience}
	}
}

// marksOf returns what a tick says is finished.
func (k *markKeeper) marksOf(t *shard.Tick, stored int64, mark entry.Marks) entry.Marks {
	next := entry.Marks{Done: entry.Done{Offset: stored, Through: t.Through}}
	if t.Earliest == shard.Never {
		next.Empty = next.Done
	}
	for _, lane := range t.Lagging {
		target := entry.DigestOf(lane.Target)
		floor := mark.OfDigest(target)
		done := floor
		for _, candidate := range []entry.Done{
			k.confirmed[t.Shard].OfDigest(target), {Offset: stored, Through: lane.Earliest - 1},
			// Requests for the past keep a lane's earliest time low for as long as they keep
			// coming, but a checkpoint from before all that is overdue is finished.
			{Offset: min(stored, k.offsetBefore(lane.FirstArrival)), Through: t.Through},
		} {
			if candidate.Offset > 0 && candidate.Includes(floor) {
				done = candidate
			}
		}
		if next.Targets == nil {
			next.Targets = make(map[entry.TargetDigest]entry.Done)
		}
		next.Targets[target] = done.And(next.OfDigest(target))
	}
	return next
}

// offsetBefore returns an offset below which every request arrived before the given time.
func (k *markKeeper) offsetBefore(arrival int64) int64 {
	for _, c := range slices.Backward(k.earlier) {
		if c.Arrival < arrival {
			return c.Offset
		}
	}
	return 0
}

// advance returns what every shard has confirmed, or the mark as it is: it never falls, for any target.
func (k *markKeeper) advance(mark entry.Marks) entry.Marks {
	next := entry.Marks{Done: k.confirmed[0].Done, Empty: k.confirmed[0].Empty, Ensures: mark.Ensures, Targets: make(map[entry.TargetDigest]entry.Done)}
	for _, confirmed := range k.confirmed {
		next.Done, next.Empty = next.And(confirmed.Done), next.Empty.And(confirmed.Empty)
		maps.Copy(next.Targets, confirmed.Targets)
	}
	if !next.Empty.Includes(mark.Empty) {
		next.Empty = mark.Empty
	}
	for target, done := range next.Targets {
		for _, confirmed := range k.confirmed {
			done = done.And(confirmed.OfDigest(target))
		}
		if floor := mark.OfDigest(target); !done.Includes(floor) {
			done = floor
		}
		next.Targets[target] = done
	}
	// The targets that lag less share a mark, and those beyond them hold all the others back.
	byLag := slices.SortedFunc(maps.Keys(next.Targets), func(a, b entry.TargetDigest) int {
		return cmp.Or(cmp.Compare(next.Targets[a].Through, next.Targets[b].Through), cmp.Compare(next.Targets[a].Offset, next.Targets[b].Offset), cmp.Compare(a, b))
	})
	for i, target := range byLag[min(len(byLag), maxTargetMarks):] {
		if i < maxSharing {
			next.Others = next.Others.With(target, next.Targets[target])
		} else {
			next.Done = next.And(next.Targets[target])
		}
		delete(next.Targets, target)
	}
	if !next.Includes(mark.Done) {
		return mark
	}
	return next
}

// cutAt returns the marks for a log that now ends at offset.
func cutAt(marks entry.Marks, offset int64) entry.Marks {
	limit := entry.Done{Offset: offset, Through: shard.Never}
	cut := entry.Marks{Done: marks.And(limit), Targets: maps.Clone(marks.Targets), Empty: marks.Empty.And(limit), Ensures: marks.Ensures}
	cut.Others = entry.SharedDone{Done: marks.Others.And(limit), Digests: marks.Others.Digests}
	for target, done := range cut.Targets {
		cut.Targets[target] = done.And(limit)
	}
	return cut
}
