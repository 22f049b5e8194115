package snapshot

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/statetopic"
)

const roomInterval = 100 * time.Millisecond

// Restorer is Redis's side of one closed shard's rebuild: Begin, Load and Open. It keeps what Redis
// still has, unless the snapshot knows better, so that a rebuild without a snapshot loses nothing either.
type Restorer struct {
	Store *delaystore.Store
	Log   logging.Logger
	Shard int
	From  statetopic.Contents // the zero value if there is no snapshot
	Marks map[entry.Source]entry.Marks

	into *delaystore.Rebuilder
}

// Begin takes the shard back to the snapshot's checkpoints.
func (r *Restorer) Begin(ctx context.Context, watched []shard.Watched) (err error) {
	if r.into, err = r.Store.Reset(ctx, r.Shard, watched, r.From.Checkpoints, r.From.Journal); err != nil {
		return err
	}
	if err := r.sift(ctx); err != nil {
		return err
	}
	return r.into.Note(ctx, shard.Rebuild{Total: r.From.Entries})
}

// sift deletes what the snapshot stands for, which may since have been cancelled, and indexes the rest anew.
func (r *Restorer) sift(ctx context.Context) error {
	var gone []string
	kept := newBatch()
	flush := func() error {
		err := r.into.Sift(ctx, gone, kept.take())
		gone = gone[:0]
		return err
	}
	unreadable, example := 0, ""
	err := r.Store.Scan(ctx, r.Shard, func(page []shard.Raw) error {
		for _, raw := range page {
			// A note must outlast the routes' names: the tombstones that are kept stop a replay from making it again.
			if entry.RouteRef(raw.Data) == entry.NotesRoute.Ref {
				raw.Route = entry.NotesRoute.Name
			}
			var e entry.Stored
			switch err := e.DecodeOutline(raw.ID, raw.Data, raw.Route); {
			case errors.Is(err, entry.ErrNewerFormat):
				return err
			case err != nil:
				unreadable, example, gone = unreadable+1, raw.ID, append(gone, raw.ID)
			case r.predates(&e.Entry) && r.predates(bySchedule(&e, raw)), r.needsEarlierWindow(&e.Entry, raw):
				gone = append(gone, raw.ID)
			default:
				kept.add(&e, []byte(raw.Data), raw.Route)
			}
			if len(gone) == shard.BatchLimit || kept.full() {
				if err := flush(); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if unreadable > 0 {
		r.Log.Warn("dropped entries that cannot be read; they come back from the snapshot or the request topics",
			zap.Int("shard", r.Shard), zap.Int("entries", unreadable), zap.String("example", example))
	}
	if err != nil || len(gone)+len(kept.changes) == 0 {
		return err
	}
	return flush()
}

func (r *Restorer) predates(e *entry.Entry) bool {
	return e.Offset < r.From.Checkpoints[e.Source].Offset
}

func (r *Restorer) covers(e *entry.Entry) bool { return r.Marks[e.Source].Covers(e) }

// needsEarlierWindow reports whether a window has to give way to the snapshot's, which has the one that held at its checkpoints.
func (r *Restorer) needsEarlierWindow(e *entry.Entry, raw shard.Raw) bool {
	return e.Kind == entry.Cancel && r.From.Checkpoints[e.Source].Known && entry.OpenedAlone(r.Shard, raw.ID, raw.Data)
}

// bySchedule is entry.Note's for a note, and gives any other entry as it is.
func bySchedule(e *entry.Stored, raw shard.Raw) *entry.Entry {
	if e.Target != entry.NotesTarget {
		return &e.Entry
	}
	var whole entry.Stored
	if whole.Decode(raw.ID, raw.Data, raw.Route) == nil {
		if note, err := entry.DecodeNote(&whole.Entry); err == nil {
			return note.BySchedule(e.Entry)
		}
	}
	return &e.Entry
}

// Load stores the snapshot's records, which each passes to its argument.
func (r *Restorer) Load(ctx context.Context, each func(func(shard.Raw) error) error) error {
	b, progress := newBatch(), shard.Rebuild{Total: r.From.Entries}
	err := each(func(raw shard.Raw) error {
		progress.Loaded++
		if err := r.add(b, raw); err != nil || !b.full() {
			return err
		}
		return r.storeBatch(ctx, b.take(), progress)
	})
	if err != nil || len(b.changes) == 0 {
		return err
	}
	return r.storeBatch(ctx, b.take(), progress)
}

// Open ends the rebuild.
func (r *Restorer) Open(ctx context.Context, saved shard.Saved) error { return r.into.Open(ctx, saved) }

// add leaves out what has been finished since the snapshot, so that Redis needs room only for what is pending.
func (r *Restorer) add(b *batch, raw shard.Raw) error {
	var e entry.Stored
	if err := e.DecodeOutline(raw.ID, raw.Data, raw.Route); err != nil {
		return err
	}
	switch marks := r.Marks[e.Source]; {
	case e.Kind != entry.Schedule || !r.covers(&e.Entry) || !r.covers(bySchedule(&e, raw)):
		b.add(&e, []byte(raw.Data), raw.Route)
	case !e.Opaque && marks.Ensures && e.Decode(raw.ID, raw.Data, raw.Route) == nil:
		// The log may yet give an ensure from before its last occurrence.
		e.SkipDone(marks.Skip, marks.Through, true)
		b.add(&e, e.Append(nil, entry.NewRoute(e.Target, e.RequestTopic)), raw.Route)
	case marks.Skip(&e.Entry):
		b.add(&e, append(e.NewPrefix(), raw.Data[len(e.Prefix()):]...), raw.Route)
	case !e.Opaque && e.Timestamp > r.From.Horizon-shard.FinishedMargin.Milliseconds():
		// The log may yet give an older request that this one replaced.
		e.Kind = entry.Finished
		b.add(&e, e.Append(nil, entry.Route{}), "")
	}
	return nil
}

// storeBatch waits for room, which intake makes by reading ahead for cancels.
func (r *Restorer) storeBatch(ctx context.Context, changes []shard.Change, progress shard.Rebuild) error {
	for blocked := progress; ; {
		err := r.into.Load(ctx, changes, progress)
		if !errors.Is(err, shard.ErrFull) {
			return err
		}
		if !blocked.Blocked {
			blocked.Blocked, blocked.Loaded = true, progress.Loaded-int64(len(changes))
			if err := r.into.Note(ctx, blocked); err != nil {
				return err
			}
		}
		if !backoff.Sleep(ctx, roomInterval) {
			return ctx.Err()
		}
	}
}
