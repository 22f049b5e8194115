package journal

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestWhatAReplayFinishesKeepsItsDefinitionForAnEnsure(t *testing.T) {
	t.Parallel()
	const sentAt = 1705320000000
	ctx, store := t.Context(), delaystore.New(kit.New(t, kit.WithoutTopics()).Settings())
	defer store.Close()
	e := entry.Entry{
		ID: "job", Timestamp: sentAt, Arrival: sentAt, Target: "orders", Partition: delay.AnyPartition, Value: []byte("value"), Labels: "a",
		Loop: &delay.Loop{Every: time.Second, Times: 3}, Progress: entry.Progress{Due: sentAt + 1000, Run: 1},
	}
	n, route := entry.ShardOf(e.ID), entry.NewRoute(e.Target, "requests")
	claimed, err := store.Claim(ctx, []int{n}, []shard.Watched{{Source: e.Source}}, func(context.Context) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	writes := []shard.Write{{Shard: n, Changes: []shard.Change{{ID: e.ID, Data: e.Append(nil, route), Route: &route, At: e.Due, Labelled: true}}}}
	store.Write(ctx, writes)

	r := &replay{Journal: &Journal{store: store}, Taken: Taken{Lease: claimed[0].Lease}, names: map[Request]entry.Progress{RequestOf(&e): {}}}
	err = errors.Join(writes[0].Err, r.flush(ctx))
	held, heldErr := store.Holdings(ctx, shard.Inquiry{Shard: n, IDs: []string{e.ID}})
	if err := errors.Join(err, heldErr); err != nil {
		t.Fatal(err)
	}
	e.Progress = entry.Progress{Due: sentAt + 3000, Run: 3}
	if got := held[e.ID]; got.Pending || got.Definition == nil || *got.Definition != e.Definition() {
		t.Errorf("the id holds %+v with %+v, want %+v", got, got.Definition, e.Definition())
	}
}

func TestANoteIsInDoubtUntilItsScheduleIsStoredAgain(t *testing.T) {
	t.Parallel()
	cancelAlls, schedules := entry.Source{Partition: 1}, entry.Source{Partition: 2}
	noteAbout := func(offset int64) *entry.Entry {
		stopped := entry.Entry{ID: "job", Source: schedules, Offset: offset}
		member := entry.MemberOf(stopped.ID, string(stopped.Append(nil, entry.NewRoute("orders", "requests"))))
		return &entry.Entry{ID: entry.NotePrefix(0) + string(member), Target: entry.NotesTarget, Opaque: true, Source: cancelAlls, Offset: 3}
	}
	for offset, doubted := range map[int64]bool{6: false, 7: true} {
		r := &replay{Taken: Taken{Doubts: make(Doubts)}, names: make(map[Request]entry.Progress), resume: 100, status: shard.Status{
			Watched:     []shard.Watched{{Source: cancelAlls}, {Source: schedules}},
			Checkpoints: map[entry.Source]shard.Checkpoint{cancelAlls: {Offset: 4}, schedules: {Offset: 7}},
		}}
		note := noteAbout(offset)
		if err := r.add(t.Context(), &Record{At: 1000, Names: []Name{{Request: RequestOf(note)}}}, 50); err != nil {
			t.Fatal(err)
		}
		if r.Doubts.Cover(note) != doubted || (r.resume == 50) != doubted {
			t.Errorf("a note about offset %d leaves the doubts %v and the position %d; want it in doubt: %t", offset, r.Doubts, r.resume, doubted)
		}
	}
}
