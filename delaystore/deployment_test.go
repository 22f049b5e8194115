package delaystore_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestOnlyTheOwnersInstancesArePresent(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithoutTopics())
	store := delaystore.New(env.Settings())
	defer store.Close()
	if err := env.Redis().HSet(t.Context(), env.Name+":{u0}:deployment", "i:long dead", "1000 {}").Err(); err != nil {
		t.Fatal(err)
	}

	for _, step := range []struct {
		what    string
		call    delaystore.Announcement
		owner   string
		present []string
	}{
		{"a first claim prunes", delaystore.Announcement{Owner: "A", Instance: "a1"}, "A", []string{"a1"}},
		{"a rival's claim loses", delaystore.Announcement{Owner: "B", Evict: true, Instance: "b1"}, "A", []string{"a1"}},
		{"an equal claim joins", delaystore.Announcement{Owner: "A", Instance: "a2"}, "A", []string{"a1", "a2"}},
		{"an update keeps the others", delaystore.Announcement{Expected: "A", Owner: "A'", Instance: "a2"}, "A'", []string{"a1", "a2"}},
		{"a takeover evicts", delaystore.Announcement{Expected: "A'", Owner: "B", Evict: true, Instance: "b1"}, "B", []string{"b1"}},
		{"a repeated one does not", delaystore.Announcement{Expected: "A'", Owner: "B", Evict: true}, "B", []string{"b1"}},
	} {
		got, err := store.Announce(t.Context(), step.call)
		if present := slices.Sorted(maps.Keys(got.Instances)); err != nil || got.Owner != step.owner || !slices.Equal(present, step.present) {
			t.Fatalf("%s: got %+v, %v", step.what, got, err)
		}
	}
}
