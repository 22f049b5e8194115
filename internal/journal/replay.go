package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// Taken is a shard whose former owners are fenced, and whose journal has been replayed.
type Taken struct {
	shard.Lease
	// Last is the end of the fence.
	Last   shard.JournalPosition
	Doubts Doubts
	// Finished counts the occurrences that had gone, and that Redis did not know of.
	Finished int
}

// Doubts has the partitions with requests that the journal names and that Redis, having lost data, has yet to store again.
type Doubts map[entry.Source]Doubt

// Doubt has the checkpoint below which all is replayed, and a time by which the requests had been stored at first.
type Doubt struct{ From, StoredBy int64 }

// Cover reports whether the entry may have been stored after the replay, and have gone already.
func (d Doubts) Cover(e *entry.Entry) bool {
	if e.Target == entry.NotesTarget {
		about := entry.NoteAbout(e.ID)
		for source, doubt := range d {
			if about.MayBeFrom(source) && about.Offset() >= doubt.From {
				return true
			}
		}
	}
	doubt, doubted := d[e.Source]
	return doubted && e.Offset >= doubt.From
}

// Outdated reports whether another replay would get further.
func (d Doubts) Outdated(status *shard.Status) bool {
	for source, doubt := range d {
		if status.Checkpoints[source].Offset != doubt.From || status.Times[source].Frontier > doubt.StoredBy {
			return true
		}
	}
	return false
}

// replay is one pass over a shard's journal. It holds one batch of names, however long that is.
type replay struct {
	*Journal
	Taken
	status shard.Status // from before it
	// resume is the offset from which a later pass has to read.
	resume int64
	names  map[Request]entry.Progress
}

// errUnswept ends a pass that came too soon.
var errUnswept = errors.New("a sweep has yet to make notes that the journal may name")

// Take makes a shard that has just been claimed fit for exactly-once delivery. Sweep does a step of the shard's cancel-alls.
func (j *Journal) Take(ctx context.Context, lease shard.Lease, sweep func() (shard.Swept, error)) (Taken, error) {
	for {
		r := &replay{Journal: j, Taken: Taken{Lease: lease, Doubts: make(Doubts)}, names: make(map[Request]entry.Progress)}
		err := r.run(ctx)
		if err == nil {
			return r.Taken, nil
		}
		if errors.Is(err, errUnswept) {
			lease, err = r.Lease, nil
			for swept := (shard.Swept{More: true}); swept.More && err == nil; {
				swept, err = sweep()
			}
		}
		if err != nil {
			return Taken{}, fmt.Errorf("shard %d in the journal %s: %w", lease.Shard, j.name, err)
		}
	}
}

func (r *replay) run(ctx context.Context) error {
	// Asked first, so that a topic that is made anew meanwhile fails the read.
	topic, err := r.kafka.Topic(ctx, r.name)
	if err != nil {
		return err
	}
	fence, err := r.fence(ctx, r.Shard)
	if err == nil {
		err = r.awaitDecided(ctx, topic, r.Shard, fence)
	}
	if err == nil {
		r.status, err = r.ownStatus(ctx)
	}
	if err != nil {
		return err
	}
	r.Last = shard.JournalPosition{Topic: entry.TagOf(topic.ID), Offset: fence + fenceLength - 1}
	r.resume = r.Last.Offset + 1
	if err := r.read(ctx, topic, fence); err != nil {
		return err
	}

	// If Redis has gone back meanwhile, an entry that was not found may yet be stored.
	after, err := r.ownStatus(ctx)
	if err != nil {
		return err
	}
	for source, before := range r.status.Checkpoints {
		if after.Checkpoints[source].Offset < before.Offset {
			return shard.ErrFenced
		}
	}
	return r.finish(ctx, shard.Finish{Journal: shard.JournalPosition{Topic: r.Last.Topic, Offset: r.resume}})
}

func (r *replay) ownStatus(ctx context.Context) (shard.Status, error) {
	statuses, err := r.store.Status(ctx, r.Shard)
	if err != nil {
		return shard.Status{}, err
	}
	if statuses[0].Owner != r.Owner {
		return shard.Status{}, shard.ErrFenced
	}
	return statuses[0], nil
}

func (r *replay) read(ctx context.Context, topic kafkaio.Topic, fence int64) error {
	from, err := r.kafka.Offset(ctx, topic.Leaders[r.Shard].Addr, r.name, int32(r.Shard), kafkaio.LogStart)
	if err != nil {
		return err
	}
	if known := r.status.Journal; known.Topic == r.Last.Topic && known.Offset <= fence {
		from = max(from, known.Offset)
	}
	var record Record
	var failure error
	reached, err := r.kafka.ReadRange(ctx, topic, int32(r.Shard), from, fence, func(raw *kafkaio.Record) bool {
		if string(raw.Key) != recordKey {
			return true
		}
		if failure = record.decode(raw.Value); errors.Is(failure, errDamaged) {
			r.log.Sampled.Warn("passing over a damaged record in the journal", zap.Int("partition", r.Shard), zap.Int64("offset", raw.Offset))
			failure = nil
		} else if failure == nil {
			failure = r.add(ctx, &record, raw.Offset)
		}
		return failure == nil
	})
	if err = cmp.Or(failure, err); err != nil {
		return err
	}
	if reached < fence {
		return fmt.Errorf("it can be read only to offset %d, and not to %d", reached, fence)
	}
	return r.flush(ctx)
}

func (r *replay) add(ctx context.Context, record *Record, offset int64) error {
	doubt := func(request Request) {
		if r.isToCome(request, record.At) {
			r.Doubts[request.Source], r.resume = Doubt{r.status.Checkpoints[request.Source].Offset, record.At}, min(r.resume, offset)
		}
	}
	notePrefix := entry.NotePrefix(r.Shard)
	for _, name := range record.Names {
		doubt(name.Request)
		if strings.HasPrefix(name.ID, notePrefix) {
			// Redis has since lost what that cancel-all did, so its sweep is making the same notes again.
			if r.status.Sweeping && record.At <= r.status.LostAt {
				return errUnswept
			}
			// A cancel-all that is stored makes the note again once the schedule is.
			about := entry.NoteAbout(name.ID)
			for _, w := range r.status.Watched {
				if about.MayBeFrom(w.Source) {
					doubt(Request{Source: w.Source, Offset: about.Offset()})
				}
			}
		}
		r.names[name.Request] = name.Next
		if len(r.names) == shard.BatchLimit {
			if err := r.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// isToCome reports whether intake has yet to store a request. One that it has not
// met by a time after its delivery has been cut from the log, and will not come.
func (r *replay) isToCome(request Request, storedBy int64) bool {
	return request.Offset >= r.status.Checkpoints[request.Source].Offset && r.status.Times[request.Source].Frontier <= storedBy &&
		slices.ContainsFunc(r.status.Watched, func(w shard.Watched) bool { return w.Source == request.Source })
}

// flush finishes those of the names whose requests the shard still has.
func (r *replay) flush(ctx context.Context) error {
	defer clear(r.names)
	var wanted []delaystore.Wanted
	asked := make(map[string]bool, len(r.names))
	for request := range r.names {
		if !asked[request.ID] {
			asked[request.ID], wanted = true, append(wanted, delaystore.Wanted{Shard: r.Shard, ID: request.ID})
		}
	}
	found, err := r.store.Outlines(ctx, wanted)
	var items []*shard.Item
	for _, e := range found {
		if e == nil || e.Kind != entry.Schedule {
			continue
		}
		item := &shard.Item{Stored: *e, Member: entry.MemberOf(e.ID, e.Prefix()), Data: e.Prefix(), Lane: shard.Lane{Target: e.Target}}
		if next, named := r.names[RequestOf(&e.Entry)]; named && MoveOn(item, next) {
			items = append(items, item)
		}
	}
	if err != nil || len(items) == 0 {
		return err
	}
	if err := r.addDefinitions(ctx, items); err != nil {
		return err
	}
	r.Finished += len(items)
	return r.finish(ctx, shard.Finish{Items: items})
}

// addDefinitions is for the schedules that are done. Intake may be far behind a replay, and an
// ensure that it has yet to read would otherwise find nothing and have one delivered again.
func (r *replay) addDefinitions(ctx context.Context, items []*shard.Item) error {
	done := slices.DeleteFunc(slices.Clone(items), func(item *shard.Item) bool { return item.Again != 0 || item.Opaque })
	q := shard.Inquiry{Shard: r.Shard}
	for _, item := range done {
		q.IDs = append(q.IDs, item.ID)
	}
	held, err := r.store.Holdings(ctx, q)
	for _, item := range done {
		item.Ended = held[item.ID].Definition // if another request has the id by now, the finish leaves that alone
	}
	return err
}

func (r *replay) finish(ctx context.Context, f shard.Finish) error {
	f.Lease = r.Lease
	r.store.Finish(ctx, []*shard.Finish{&f})
	r.Lease = f.Lease
	return f.Err
}
