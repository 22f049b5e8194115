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
