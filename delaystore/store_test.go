package delaystore

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

const longAgo = 1705320000000

// oneShard drives shard 0 of a store, with two request partitions.
type oneShard struct {
	*Store
	t      *testing.T
	redis  redis.UniversalClient
	lease  shard.Lease
	stored [2]shard.Checkpoint
	// notes makes write leave them.
	notes bool
	// lostAt goes with each write.
	lostAt int64
}

func partitionSource(partition int) entry.Source {
	return entry.Source{Topic: entry.TagOf([16]byte{1}), Partition: uint16(partition)}
}

func newOneShard(t *testing.T) *oneShard {
	t.Parallel()
	env := kit.New(t, kit.WithoutTopics())
	s := &oneShard{Store: New(env.Settings()), t: t, redis: env.Redis()}
	t.Cleanup(func() { s.Close() })
	return s
}

func (s *oneShard) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *oneShard) claim(confirm func(context.Context) error) error {
	leases, err := s.Claim(s.t.Context(), []int{0}, []shard.Watched{{Source: partitionSource(0)}, {Source: partitionSource(1)}}, confirm)
	if err == nil {
		s.lease = leases[0].Lease
	}
	return err
}

func confirmed(context.Context) error { return nil }

// write stores e as the next record of a partition, due long ago unless it says otherwise.
func (s *oneShard) write(partition int, e entry.Entry) {
	s.t.Helper()
	s.must(s.tryWrite(partition, e))
}

func (s *oneShard) tryWrite(partition int, e entry.Entry) error {
	from := s.stored[partition]
	e.Source, e.Offset, e.Partition, e.Run = partitionSource(partition), from.Offset, delay.AnyPartition, max(e.Run, 1)
	e.Timestamp = max(e.Timestamp, longAgo)
	e.Arrival, e.Due = e.Timestamp, max(e.Due, longAgo)
	route := entry.NewRoute(cmp.Or(e.Target, "orders"), "requests")
	change := shard.Change{ID: e.ID, Data: e.Append(nil, route), Kind: e.Kind, At: e.Timestamp, Labelled: e.Labels != ""}
	if e.Kind == entry.Schedule {
		change.Route, change.At, change.ExpiresAt = &route, e.FireAt(), e.ExpiresAt()
	}
	s.stored[partition] = shard.Checkpoint{Offset: from.Offset + 1, Arrival: e.Arrival, Known: true}
	writes := []shard.Write{{Notes: s.notes, LostAt: s.lostAt, Moves: []shard.Move{{Source: e.Source, From: from, To: s.stored[partition]}}, Changes: []shard.Change{change}}}
	s.Write(s.t.Context(), writes)
	return writes[0].Err
}

// tick says that each partition is read through the given time.
func (s *oneShard) tick(through ...int64) shard.Tick {
	s.t.Helper()
	ticks := []shard.Tick{{Inspect: []shard.Lane{orders, orders.ForPartition(0)}}}
	for p, at := range through {
		ticks[0].Moves = append(ticks[0].Moves, shard.Move{
			Source: partitionSource(p), From: s.stored[p], To: s.stored[p], Times: shard.Times{Frontier: at, Horizon: at},
		})
	}
	s.Tick(s.t.Context(), ticks)
	s.must(ticks[0].Err)
	return ticks[0]
}

func (s *oneShard) read(unguarded int64) shard.Read {
	return s.readWith(shard.Read{Unguarded: unguarded})
}

func (s *oneShard) readWith(r shard.Read) shard.Read {
	r.Lease, r.MaxBytes = s.lease, cmp.Or(r.MaxBytes, 1<<16)
	s.Read(s.t.Context(), []*shard.Read{&r})
	return r
}

func (s *oneShard) finish(items []shard.Item) {
	s.t.Helper()
	var f shard.Finish
	for i := range items {
		f.Items = append(f.Items, &items[i])
	}
	s.record(f)
}

func (s *oneShard) record(f shard.Finish) {
	s.t.Helper()
	f.Lease = s.lease
	s.Finish(s.t.Context(), []*shard.Finish{&f})
	s.must(f.Err)
}

func (s *oneShard) status() shard.Status {
	s.t.Helper()
	statuses, err := s.Status(s.t.Context(), 0)
	s.must(err)
	return statuses[0]
}

func (s *oneShard) expectDue(want string) []shard.Item {
	s.t.Helper()
	r, got := s.read(shard.Never), ""
	s.must(r.Err)
	for _, item := range r.Items {
		got += string(item.Value)
	}
	if got != want {
		s.t.Fatalf("due: %q, want %q", got, want)
	}
	return r.Items
}

func (s *oneShard) readNotes() (notes []*entry.Note) {
	s.t.Helper()
	for _, item := range s.read(shard.Never).Items {
		note, err := entry.DecodeNote(&item.Entry)
		s.must(err)
		notes = append(notes, note)
	}
	return notes
}

func TestALossCoversWhatAFastClockSentJustBeforeIt(t *testing.T) {
	s := newOneShard(t)
	ahead := s.status().Now + shard.ArrivalSlack
	s.write(0, entry.Entry{ID: "a", Kind: entry.Cancel, Timestamp: ahead})
	s.must(s.Disown(t.Context(), 0))
	claimed, err := s.Claim(t.Context(), []int{0}, nil, confirmed)
	if s.must(err); claimed[0].LostAt < ahead {
		t.Errorf("the loss is put %d ms before a request that it may concern", ahead-claimed[0].LostAt)
	}
}

func TestAWriteDisownsAShardThatHasGoneBackToBeforeItsLoss(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	s.notes, s.lostAt = true, s.status().Now+60_000 // by a faster clock, as before a failover
	s.write(0, entry.Entry{ID: "a", Kind: entry.Cancel})
	if r := s.read(shard.Never); !errors.Is(r.Err, shard.ErrFenced) {
		t.Errorf("the owner from before the loss got %v", r.Err)
	}
	s.must(s.claim(confirmed))
	s.write(0, entry.Entry{ID: "b", Kind: entry.Cancel})
	if tick := s.tick(longAgo+60_000, longAgo+60_000); tick.FirstNote > longAgo {
		t.Errorf("the first note is put at %d", tick.FirstNote)
	}
	if notes := s.readNotes(); len(notes) != 2 || notes[0].Kind != entry.NoteUncertain {
		t.Errorf("the next owner reads the notes %+v", notes)
	}
}

func TestOnlyTheInstanceWithTheOldestRequestIsFirstForRoom(t *testing.T) {
	s := newOneShard(t)
	for _, step := range []struct {
		instance string
		oldest   int64
		behind   bool
	}{{"a", 20, false}, {"b", 10, false}, {"a", 20, true}, {"b", 30, true}, {"a", 30, false}, {"c", shard.Never, true}} {
		behind, err := s.QueueForRoom(t.Context(), step.instance, step.oldest)
		if s.must(err); behind != step.behind {
			t.Errorf("%+v: got %v", step, behind)
		}
	}
	kit.Eventually(t, "the places of those that stopped waiting to lapse", func() bool {
		behind, err := s.QueueForRoom(t.Context(), "c", 40)
		return err == nil && !behind
	})
}

func TestNothingIsReadPastTheLowestFrontier(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	s.write(0, entry.Entry{ID: "a", Progress: entry.Progress{Due: longAgo + 5000}})
	for _, step := range []struct {
		other int64
		want  int
	}{{0, 0}, {longAgo + 3999, 0}, {longAgo + 4000, 1}} {
		s.tick(longAgo+9000, step.other)
		if r := s.read(0); r.Err != nil || len(r.Items) != step.want {
			t.Errorf("with the other partition at %d: %d items, %v", step.other, len(r.Items), r.Err)
		}
	}
}

func TestFinishLeavesAReplacementAlone(t *testing.T) {
	for name, again := range map[string]int64{"done": 0, "rescheduled": shard.Never - 1} {
		t.Run(name, func(t *testing.T) {
			s := newOneShard(t)
			s.must(s.claim(confirmed))
			s.write(0, entry.Entry{ID: "a", Value: []byte("old")})
			s.tick(longAgo+9000, longAgo+9000)
			inFlight := s.expectDue("old")
			s.write(0, entry.Entry{ID: "a", Value: []byte("new")})
			inFlight[0].Again = again
			s.finish(inFlight)
			s.expectDue("new")
		})
	}
}

func TestFinishedRequestStopsTheOneItReplaced(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	s.write(0, entry.Entry{ID: "a", Timestamp: longAgo + 10, Value: []byte("new")})
	s.finish(s.expectDue("new"))
	s.write(1, entry.Entry{ID: "a", Timestamp: longAgo, Value: []byte("old")})
	s.expectDue("")
}

func TestTombstoneGoesOnlyWhenEveryPartitionIsPastIt(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	s.write(0, entry.Entry{ID: "a", Kind: entry.Cancel})
	expiry := longAgo + s.tombstoneTTL.Milliseconds()
	if left := s.tick(expiry, expiry-1).Tombstones; left != 1 {
		t.Errorf("%d tombstones with one partition behind", left)
	}
	if left := s.tick(expiry, expiry).Tombstones; left != 0 || s.redis.Exists(t.Context(), s.keys[0].prefix+"entries").Val() != 0 {
		t.Errorf("%d tombstones, or their entries, are left", left)
	}
}

func TestPausedClaimantCannotTakeAShardBack(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	first := s.lease
	// The successor claims just after this one has confirmed its membership.
	if err := s.claim(func(context.Context) error { return s.claim(confirmed) }); !errors.Is(err, shard.ErrFenced) {
		t.Errorf("the late claim got %v", err)
	}
	s.must(s.read(0).Err)
	if s.lease = first; !errors.Is(s.read(0).Err, shard.ErrFenced) {
		t.Error("the first owner can still read")
	}
}

func TestReadIsBoundedByBytes(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	for i, size := range []int{25_000, 25_000, 1 << 20} {
		s.write(0, entry.Entry{ID: strconv.Itoa(i), Value: make([]byte, size)}) // zeros, so stored very small
	}
	r := s.read(shard.Never)
	if len(r.Items) != 2 {
		t.Fatalf("read %d items, %v", len(r.Items), r.Err)
	}
	s.finish(r.Items)
	if r = s.read(shard.Never); len(r.Items) != 0 || r.Large < 1<<20 {
		t.Errorf("read %d items, too large: %v", len(r.Items), r.Large)
	}
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	s := newOneShard(t)
	s.must(s.redis.HSet(t.Context(), s.keys[0].state(), "format", "3").Err())
	_, statusErr := s.Status(t.Context())
	ticks := []shard.Tick{{Moves: []shard.Move{{Source: partitionSource(0)}}}}
	s.Tick(t.Context(), ticks)
	for _, err := range []error{statusErr, ticks[0].Err, s.read(0).Err} {
		if !errors.Is(err, entry.ErrNewerFormat) {
			t.Errorf("got %v", err)
		}
	}
	if fields := s.redis.HLen(t.Context(), s.keys[0].state()).Val(); fields != 1 {
		t.Errorf("the state has %d fields", fields)
	}
}

func TestClockTrustsTheQuickestReplyUntilContradicted(t *testing.T) {
	var c clock
	for _, step := range []struct{ shard, micros, sent, received, want int64 }{
		{0, 10_000, 0, 100, 9900},
		{0, 11_050, 1000, 5000, 9900}, // a slow reply says nothing new
		{0, 16_000, 6000, 6010, 9990},
		{0, 9000, 7000, 7010, 1990}, // Redis's clock was set back
		{1, 90_000, 8000, 8010, 1990},
	} {
		if c.observe(int(step.shard), step.micros, step.sent, step.received); c.slowest.Load() != step.want {
			t.Errorf("after %+v the offset is %d", step, c.slowest.Load())
		}
	}
}
