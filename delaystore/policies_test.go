package delaystore

import (
	"maps"
	"slices"
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

func (s *oneShard) due() shard.Backlog {
	s.t.Helper()
	due, err := s.Due(s.t.Context())
	s.must(err)
	return due
}

func TestALaneHeldByAPolicyIsNotLateAndLeavesNothingBehind(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	s.schedule("orders", "a")
	s.record(shard.Finish{Holds: map[shard.Lane]int64{orders: shard.Never, {Target: "none"}: shard.Never}})
	s.schedule("orders", "b")
	s.expectDue("")
	if due := s.due(); due.OnPolicy != 2 || due.Overdue != 2 || due.Late != 0 || due.Waited == 0 {
		t.Errorf("held: %+v", due)
	}
	claimed, err := s.Claim(t.Context(), []int{0}, nil, confirmed)
	if s.must(err); !maps.Equal(claimed[0].Held, map[shard.Lane]int64{orders: shard.Never}) {
		t.Errorf("the next owner learns of %v", claimed[0].Held)
	}

	s.lease = claimed[0].Lease
	s.record(shard.Finish{Holds: map[shard.Lane]int64{orders: s.status().Now - 5000}})
	if due := s.due(); due.OnPolicy != 0 || due.Late < 5000 || due.Late > due.Waited/2 {
		t.Errorf("released 5 s ago: %+v", due)
	}
	s.finish(s.expectDue("ab"))
	s.must(s.claim(confirmed))
	s.tick(longAgo*2, longAgo*2)
	if keys := s.keysLeft(); !slices.Equal(keys, []string{"state"}) || s.status().DamagedAt != 0 {
		t.Errorf("%q are left", keys)
	}
}

func TestWhatExpiresLeavesAHeldLaneUnlessItIsInHand(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	for _, e := range []entry.Entry{
		{ID: "never"}, {ID: "soon", ExpireAfter: 10}, {ID: "later", ExpireAfter: 1000}, {ID: "in hand", ExpireAfter: 5},
		{ID: "replaced", ExpireAfter: 1}, {ID: "replaced"}, {ID: "cancelled", ExpireAfter: 1}, {ID: "cancelled", Kind: entry.Cancel},
	} {
		e.Value = []byte(e.ID[:1])
		s.write(0, e)
	}
	inHand := s.expectDue("nslir")[3]
	if next := s.read(0).NextExpiry; next != longAgo+5 {
		t.Errorf("the next expiry is at %d", next)
	}
	s.record(shard.Finish{Holds: map[shard.Lane]int64{orders: shard.Never}, ExpireBefore: longAgo + 1000, InHand: []entry.Member{inHand.Member}})
	loop := s.expectDue("s")[0]
	if loop.Lane != orders.ForExpired() {
		t.Errorf("it is in %s", loop.Lane)
	}

	if late := s.due().Late; late != 0 {
		t.Errorf("what expires in a pause is %d ms late", late)
	}

	// A loop goes back behind the hold, with its next expiry.
	loop.Due, loop.Again = longAgo+500, longAgo+500
	s.finish([]shard.Item{loop, inHand})
	if s.expectDue(""); s.read(0).NextExpiry != longAgo+510 {
		t.Errorf("the next expiry is at %d", s.read(0).NextExpiry)
	}
	s.record(shard.Finish{Holds: map[shard.Lane]int64{orders: 1}})
	s.finish(s.expectDue("nlrs"))
	if slices.Contains(s.keysLeft(), "expiries") || s.status().DamagedAt != 0 {
		t.Errorf("%q are left", s.keysLeft())
	}
}

func TestPermitsFollowEachOtherUntilTheRateChanges(t *testing.T) {
	s := newOneShard(t)
	reserve := func(rate float64, setAt int64) int64 {
		run := &shard.Permits{Target: "orders", Policy: shard.Policy{Rate: rate, RateAt: setAt}, Count: 2}
		s.must(s.Reserve(t.Context(), []*shard.Permits{run}))
		return run.First
	}
	const second = 1_000_000
	first := reserve(0.001, 1)
	if next := reserve(0.001, 1); next != first+2000*second {
		t.Errorf("the next run begins %d µs after the first", next-first)
	}
	changed := reserve(0.002, 2)
	reserve(0.001, 1) // by an instance that has yet to learn of it
	if next := reserve(0.002, 2); changed > first+500*second || next != changed+1000*second {
		t.Errorf("at the new rate, runs begin after %d and %d µs", changed-first, next-first)
	}
}

func TestPoliciesMergeInAnyOrderAndOutliveAFlush(t *testing.T) {
	s := newOneShard(t)
	other := &Store{client: s.client, keys: s.keys}
	sync := func(store *Store, own shard.Policies) shard.Policies {
		merged, err := store.SyncPolicies(t.Context(), own)
		s.must(err)
		return merged
	}
	if sync(s.Store, nil) != nil || sync(other, shard.Policies{}) == nil || sync(s.Store, nil) == nil {
		t.Error("no policies are not told from unknown ones")
	}
	sync(s.Store, shard.Policies{"a": {Paused: true, PausedAt: 5, Rate: 1, RateAt: 1}})
	sync(other, shard.Policies{"a": {PausedAt: 4, Rate: 9, RateAt: 6}, "b": {PausedAt: 1}})
	want := shard.Policies{"a": {Paused: true, PausedAt: 5, Rate: 9, RateAt: 6}, "b": {PausedAt: 1}}
	if got := sync(s.Store, nil); !maps.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
	s.must(s.redis.Del(t.Context(), s.keys[0].named(policiesHash)).Err())
	if sync(s.Store, want); !maps.Equal(sync(other, nil), want) {
		t.Error("the copy was not written again")
	}
}

func TestOnlyAnOwnerThatReleasedLeavesNoDoubt(t *testing.T) {
	s := newOneShard(t)
	claim := func() shard.Claimed {
		claimed, err := s.Claim(t.Context(), []int{0}, nil, confirmed)
		s.must(err)
		return claimed[0]
	}
	first := claim()
	s.Release(t.Context(), []shard.Claimed{{Lease: first.Lease, Unsure: 7}})
	second := claim()
	s.Release(t.Context(), []shard.Claimed{first}) // late, and no longer the owner
	if third := claim(); !first.Unowned || first.Unsure != 0 || second.Unowned || second.Unsure != 7 || second.Crashed || !third.Crashed {
		t.Errorf("the claims are %+v, %+v and %+v", first, second, third)
	}
}
