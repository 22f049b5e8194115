package delaystore

import (
	"fmt"
	"slices"
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

var orders = shard.Lane{Target: "orders"}

func (s *oneShard) schedule(target string, ids ...string) {
	s.t.Helper()
	for _, id := range ids {
		s.write(0, entry.Entry{ID: id, Target: target, Value: []byte(id)})
	}
}

func (s *oneShard) keysLeft() []string {
	keys := s.redis.Keys(s.t.Context(), s.keys[0].prefix+"*").Val()
	for i := range keys {
		keys[i] = keys[i][len(s.keys[0].prefix):]
	}
	return slices.Sorted(slices.Values(keys))
}

func TestABacklogLeavesRoomForEveryOtherLane(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	for n := range shard.BatchLimit + 50 {
		s.schedule("flood", fmt.Sprint("flood-", n))
	}
	for n := range 100 {
		s.write(0, entry.Entry{ID: fmt.Sprint(n), Target: fmt.Sprint("small-", n), Progress: entry.Progress{Due: longAgo + 9}})
	}
	served := make(map[string]int)
	for turn := range 2 {
		r := s.readWith(shard.Read{Unguarded: shard.Never, Turn: turn, MaxBytes: 1 << 20})
		if s.must(r.Err); len(r.Items) > shard.BatchLimit || r.Next > r.Now {
			t.Errorf("read %d items, and more is due at %d", len(r.Items), r.Next)
		}
		for _, item := range r.Items {
			served[item.Lane.Target]++
		}
	}
	if len(served) != 101 || served["flood"] < shard.BatchLimit/2 {
		t.Errorf("two turns served %d lanes, and %d of the backlog", len(served), served["flood"])
	}
}

func TestAReadPassesOverWhatIsInHand(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	s.schedule("orders", "a", "b")
	first := s.expectDue("ab")[0]
	r := s.readWith(shard.Read{Unguarded: shard.Never, Skip: map[shard.Lane][]entry.Member{orders: {first.Member}}})
	if len(r.Items) != 1 || r.Items[0].ID != "b" || r.Next != shard.Never || r.Unread[orders] != shard.Never {
		t.Errorf("skipping the first gave %+v", r)
	}
	if r = s.readWith(shard.Read{Unguarded: shard.Never, Busy: []shard.Lane{orders}}); len(r.Items) != 0 || r.Next != shard.Never {
		t.Errorf("a busy lane gave %+v", r)
	}
}

func TestAHeldLaneWaitsAndStaysUnfinished(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	s.schedule("orders", "a", "b")
	trouble := shard.Trouble{RetryAt: shard.Never - 1, Since: 5, MissingSince: 6, Error: "no such topic"}
	s.record(shard.Finish{Troubles: map[shard.Lane]shard.Trouble{orders: trouble}})
	s.schedule("orders", "c")
	s.schedule("mail", "m")
	s.finish(s.expectDue("m"))

	if got := s.tick(1).Lagging; !slices.Equal(got, []shard.Lagging{{Lane: orders, Earliest: longAgo, FirstArrival: longAgo}}) {
		t.Errorf("the lagging lanes are %+v", got)
	}
	if due, err := s.Due(t.Context()); due.Retrying != 3 || due.Overdue != 3 || due.Trouble != trouble || err != nil {
		t.Errorf("what is due is %+v, %v", due, err)
	}

	trouble.RetryAt = longAgo
	s.record(shard.Finish{Troubles: map[shard.Lane]shard.Trouble{orders: trouble}})
	if got := s.expectDue("a")[0].Trouble; *got != trouble {
		t.Errorf("the attempt came with %+v", got)
	}
	s.record(shard.Finish{Troubles: map[shard.Lane]shard.Trouble{orders: {}}})
	s.expectDue("abc")
}

func TestWhatIsSetAsideCanBeCancelledAndLeavesNothingBehind(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	s.schedule("orders", "a", "b")
	items, aside := s.expectDue("ab"), orders.ForPartition(7)
	s.record(shard.Finish{Transfers: []shard.Transfer{{Member: items[0].Member, From: orders, To: aside}, {Member: items[1].Member, From: orders, To: aside}}})
	claimed, err := s.Claim(t.Context(), []int{0}, nil, confirmed)
	if s.must(err); !slices.Equal(claimed[0].Aside, []shard.Lane{aside}) {
		t.Errorf("the next owner learns of %v", claimed[0].Aside)
	}

	// Neither the cancel nor the former owner's late finish knows where the entry is now.
	s.record(shard.Finish{Transfers: []shard.Transfer{{Member: items[0].Member, From: aside, To: orders}}, Items: []*shard.Item{&items[1]}})
	if s.lease = claimed[0].Lease; s.expectDue("a")[0].Lane != aside {
		t.Error("a former owner moved an entry")
	}
	s.write(0, entry.Entry{ID: "a", Kind: entry.Cancel})
	s.must(s.claim(confirmed))
	s.tick(longAgo*2, longAgo*2)
	if keys := s.keysLeft(); !slices.Equal(keys, []string{"state"}) || s.status().DamagedAt != 0 {
		t.Errorf("%q are left, with status %+v", keys, s.status())
	}
}

func TestAFinishTellsOfTheLanesAsideThatItEmpties(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	s.schedule("orders", "a")
	item := s.expectDue("a")[0]
	item.Lane = orders.ForPartition(0)
	f := shard.Finish{Lease: s.lease, Transfers: []shard.Transfer{{Member: item.Member, From: orders, To: item.Lane}}, Items: []*shard.Item{&item}}
	if s.Finish(t.Context(), []*shard.Finish{&f}); f.Err != nil || !slices.Equal(f.Emptied, []shard.Lane{item.Lane}) {
		t.Errorf("got %+v", f)
	}
}

func TestALoopLeavesTheLaneThatItWasSetAsideInOnceNothingIsBehindIt(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	s.schedule("orders", "loop")
	s.write(0, entry.Entry{ID: "b", Value: []byte("b"), Progress: entry.Progress{Due: longAgo + 10}})
	items, aside := s.expectDue("loopb"), orders.ForPartition(0)
	s.record(shard.Finish{Transfers: []shard.Transfer{{Member: items[0].Member, From: orders, To: aside}, {Member: items[1].Member, From: orders, To: aside}}})
	for _, step := range []struct {
		due  int64
		lane shard.Lane
	}{{longAgo + 5, aside}, {longAgo + 15, orders}} {
		loop := s.expectDue("loopb")[0]
		loop.Due, loop.Again = step.due, step.due
		s.finish([]shard.Item{loop})
		if !slices.ContainsFunc(s.read(shard.Never).Items, func(item shard.Item) bool { return item.ID == "loop" && item.Lane == step.lane }) {
			t.Errorf("due at %d, it is not in %s", step.due, step.lane)
		}
	}
}

func TestAFinishThatIsAlreadyRecordedLeavesALoopInItsLane(t *testing.T) {
	for _, aside := range []shard.Lane{orders.ForPartition(0), orders.ForExpired()} {
		t.Run(aside.String(), func(t *testing.T) {
			s := newOneShard(t)
			s.must(s.claim(confirmed))
			s.schedule("orders", "loop")
			first := s.expectDue("loop")[0]
			first.Due, first.Again = longAgo+5, longAgo+5
			s.finish([]shard.Item{first})
			s.record(shard.Finish{Transfers: []shard.Transfer{{Member: first.Member, From: orders, To: aside}}})

			// The owner may have the second occurrence in hand, and would read it again from another lane.
			s.finish([]shard.Item{first})
			if lane := s.expectDue("loop")[0].Lane; lane != aside {
				t.Errorf("it has moved from %s to %s", aside, lane)
			}
		})
	}
}

func TestARepeatedFinishDoesNotSetALoopsNextOccurrenceAside(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	s.schedule("orders", "loop")
	item := s.expectDue("loop")[0]
	item.Due, item.Again, item.Lane = longAgo+5, longAgo+5, orders.ForPartition(0)
	for attempt := range 2 {
		s.record(shard.Finish{Transfers: []shard.Transfer{{Member: item.Member, From: orders, To: item.Lane, Again: item.Again}}, Items: []*shard.Item{&item}})
		if lane := s.expectDue("loop")[0].Lane; lane != orders {
			t.Errorf("after attempt %d it is in %s", attempt+1, lane)
		}
	}
}

func TestAPunctualTargetIsServedInEveryReadOfACrowd(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	now := s.status().Now
	s.write(0, entry.Entry{ID: "first", Value: []byte("a"), Progress: entry.Progress{Due: now}})
	items := s.expectDue("a")
	items[0].Due = shard.Never // on time, however slow this test is
	s.finish(items)

	s.write(0, entry.Entry{ID: "second", Progress: entry.Progress{Due: longAgo + 300}})
	for n := range int64(600) {
		s.write(0, entry.Entry{ID: fmt.Sprint(n), Target: fmt.Sprint("crowd-", n), Progress: entry.Progress{Due: longAgo + n}})
	}
	for turn := range 4 {
		r := s.readWith(shard.Read{Unguarded: shard.Never, Turn: turn, MaxBytes: 1 << 20})
		for _, id := range []string{"second", "599"} {
			if !slices.ContainsFunc(r.Items, func(item shard.Item) bool { return item.ID == id }) {
				t.Errorf("turn %d read %d entries without %q, %v", turn, len(r.Items), id, r.Err)
			}
		}
	}
}
