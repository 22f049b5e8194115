package delaystore

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func (s *oneShard) scan() (found []shard.Raw) {
	s.t.Helper()
	s.must(s.Scan(s.t.Context(), 0, func(page []shard.Raw) error {
		found = append(found, page...)
		return nil
	}))
	return found
}

func (s *oneShard) ids() string {
	s.t.Helper()
	var ids []string
	for _, raw := range s.scan() {
		ids = append(ids, raw.ID)
	}
	slices.Sort(ids)
	return strings.Join(ids, " ")
}

func TestEveryLostKeyClosesTheShard(t *testing.T) {
	for _, key := range []string{"entries", "tombstones", "routes", "heads", "turns", "aside", "troubles", "state", "due:orders", "due:orders/0"} {
		t.Run(key, func(t *testing.T) {
			s := newOneShard(t)
			s.must(s.claim(confirmed))
			s.schedule("orders", "a", "b")
			s.write(0, entry.Entry{ID: "c", Kind: entry.Cancel})
			s.record(shard.Finish{Transfers: []shard.Transfer{{Member: s.expectDue("ab")[0].Member, From: orders, To: orders.ForPartition(0)}}})
			if s.Audit(t.Context(), []int{0}, 0); s.status().Rebuild != nil || s.redis.Del(t.Context(), s.keys[0].prefix+key).Val() != 1 {
				t.Fatalf("the shard is closed already, or has no such key among %q", s.keysLeft())
			}
			if s.Audit(t.Context(), []int{0}, 0); s.status().DamagedAt == 0 {
				t.Error("the loss did not show")
			}
			ticks := []shard.Tick{{Moves: []shard.Move{{Source: partitionSource(1)}}}}
			if s.Tick(t.Context(), ticks); !errors.Is(ticks[0].Err, shard.ErrRebuilding) || !errors.Is(s.read(shard.Never).Err, shard.ErrRebuilding) {
				t.Errorf("a tick got %v, and a read %v", ticks[0].Err, s.read(shard.Never).Err)
			}
		})
	}
}

func TestAReadDoesNotTakeALostKeyForLostOrDamagedEntries(t *testing.T) {
	for _, key := range []string{"entries", "routes"} {
		t.Run(key, func(t *testing.T) {
			s := newOneShard(t)
			s.must(s.claim(confirmed))
			s.schedule("orders", "a", "b")
			s.must(s.redis.Del(t.Context(), s.keys[0].prefix+key).Err())
			s.routeNames.Purge() // as in an instance that has not delivered to this target yet
			if r := s.read(shard.Never); !errors.Is(r.Err, shard.ErrRebuilding) {
				t.Errorf("the read got %v, and %+v", r.Err, r.Items)
			}
		})
	}
}

func TestMoreLaggingLanesThanATickListsAreNoDamage(t *testing.T) {
	s := newOneShard(t)
	tick := shard.Tick{}
	for i := range 210 {
		target := fmt.Sprintf("target-%03d", i)
		s.schedule(target, target)
		tick.Inspect = append(tick.Inspect, shard.Lane{Target: target})
	}
	tick.Moves = []shard.Move{{Source: partitionSource(0), From: s.stored[0], To: s.stored[0]}}
	s.Tick(t.Context(), []shard.Tick{tick})
	if s.Audit(t.Context(), []int{0}, 1); s.status().Rebuild != nil {
		t.Error("the shard was closed")
	}
}

func TestALaneThatARebuildCouldNotFindIsEmptiedBeforeItIsUsed(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	s.schedule("orders", "stale")
	s.must(s.redis.Del(t.Context(), s.keys[0].fixed...).Err())
	s.stored = [2]shard.Checkpoint{}
	s.must(s.claim(confirmed))
	s.schedule("orders", "a")
	if items := s.expectDue("a"); len(items) != 1 || s.status().Rebuild != nil {
		t.Errorf("%d members are due, with status %+v", len(items), s.status())
	}
}

func TestARebuildThatAnotherHasOvertakenChangesNothing(t *testing.T) {
	s := newOneShard(t)
	s.schedule("orders", "a")
	if _, err := s.Reset(t.Context(), 0, nil, nil, shard.JournalPosition{}); !errors.Is(err, shard.ErrFenced) {
		t.Fatalf("resetting an open shard got %v", err)
	}
	s.must(s.Distrust(t.Context(), 0, false))
	former, err := s.Reset(t.Context(), 0, nil, nil, shard.JournalPosition{})
	s.must(err)
	_, err = s.Reset(t.Context(), 0, nil, nil, shard.JournalPosition{})
	s.must(err)
	for _, err := range []error{former.Sift(t.Context(), []string{"a"}, nil), former.Open(t.Context(), shard.Saved{})} {
		if !errors.Is(err, shard.ErrFenced) || s.ids() != "a" || s.status().Rebuild == nil {
			t.Errorf("got %v, with %q left", err, s.ids())
		}
	}
}

func TestARebuildDoesNotGoOnPastAStepThatRedisHasLost(t *testing.T) {
	s := newOneShard(t)
	s.must(s.Distrust(t.Context(), 0, false))
	r, err := s.Reset(t.Context(), 0, nil, nil, shard.JournalPosition{})
	s.must(err)
	replica := s.redis.HGetAll(t.Context(), s.keys[0].state()).Val()
	s.must(r.Load(t.Context(), nil, shard.Rebuild{}))
	s.must(s.redis.HSet(t.Context(), s.keys[0].state(), replica).Err())
	if err := r.Open(t.Context(), shard.Saved{}); !errors.Is(err, shard.ErrFenced) {
		t.Errorf("got %v", err)
	}
}

func TestAPinKeepsTombstonesUntilItIsLetGo(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	s.write(0, entry.Entry{ID: "cancelled", Kind: entry.Cancel})
	s.schedule("orders", "finished")
	s.tick(1, 1)
	pin, err := s.Pin(t.Context(), 0, s.lease.Owner)
	s.must(err)

	s.tick(longAgo*2, longAgo*2)
	s.finish(s.expectDue("finished"))
	if s.tick(longAgo*2, longAgo*2); s.ids() != "cancelled finished" {
		t.Errorf("a scan would find only %q", s.ids())
	}
	s.must(s.NoteSaved(t.Context(), pin))
	if s.tick(longAgo*2, longAgo*2); s.ids() != "" || s.status().Saved.ID != pin.Token || s.status().UnsavedSince < pin.At {
		t.Errorf("%q are left, with status %+v", s.ids(), s.status())
	}
}

func TestAPinIsLostWithTheShard(t *testing.T) {
	for name, harm := range map[string]func(*oneShard){
		"to another owner": func(s *oneShard) { s.must(s.claim(confirmed)) },
		"to a lost key":    func(s *oneShard) { s.redis.Del(s.t.Context(), s.keys[0].entries()) },
		"to a flush":       func(s *oneShard) { s.redis.Del(s.t.Context(), s.keys[0].fixed...) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newOneShard(t)
			s.must(s.claim(confirmed))
			s.schedule("orders", "a")
			pin, err := s.Pin(t.Context(), 0, s.lease.Owner)
			s.must(errors.Join(err, s.Renew(t.Context(), pin)))
			if harm(s); s.Renew(t.Context(), pin) == nil {
				t.Error("the pin still holds")
			}
		})
	}
}

func TestAScanFindsSmallAndLargeEntriesWhole(t *testing.T) {
	s := newOneShard(t)
	want := make(map[string]int)
	for i := range 300 {
		id, size := strconv.Itoa(i), 100
		if i%50 == 0 {
			size = 2 * largeEntry
		}
		// A key is not compressed.
		s.write(0, entry.Entry{ID: id, Key: make([]byte, size)})
		want[id] = size
	}
	for _, raw := range s.scan() {
		var e entry.Stored
		if s.must(e.Decode(raw.ID, raw.Data, raw.Route)); len(e.Key) == want[raw.ID] && e.Target == "orders" {
			delete(want, raw.ID)
		}
	}
	if len(want) > 0 {
		t.Errorf("these were missed or cut: %v", want)
	}
}

func TestAScanThatRedisRestartsUnderFails(t *testing.T) {
	t.Parallel()
	server := kit.StartRedis(t, kit.RedisOptions{})
	env := kit.New(t, kit.WithoutTopics(), kit.WithRedis(server.URL()))
	s := &oneShard{Store: New(env.Settings()), t: t}
	defer s.Close()
	for i := range 3 * scanEntries {
		s.write(0, entry.Entry{ID: strconv.Itoa(i), Value: make([]byte, 100)})
	}
	restart := sync.OnceFunc(func() { server.Restore(server.Snapshot()) })
	if err := s.Scan(t.Context(), 0, func([]shard.Raw) error { restart(); return nil }); !errors.Is(err, shard.ErrScanBroken) {
		t.Errorf("got %v", err)
	}
}

func TestWhatGoesBeforeItsRequestIsReadAgainIsNotStoredAgain(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	s.write(0, entry.Entry{ID: "read", Opaque: true, Value: []byte("a")})
	if s.finish(s.expectDue("a")); s.ids() != "" {
		t.Errorf("%q is left", s.ids())
	}

	before, again := s.stored[0], entry.Entry{ID: "unread", Opaque: true, Value: []byte("b")}
	s.write(0, again)
	ticks := []shard.Tick{{Moves: []shard.Move{{Source: partitionSource(0), From: s.stored[0], To: before}}}}
	s.Tick(t.Context(), ticks)
	s.must(ticks[0].Err)
	s.finish(s.expectDue("b"))
	s.stored[0] = before
	s.write(0, again)
	s.expectDue("")
}

func TestNotesThatARebuildDropsDoNotHidePendingSchedules(t *testing.T) {
	s := newOneShard(t)
	s.notes = true
	s.write(0, entry.Entry{ID: "unknown", Kind: entry.Cancel})
	s.must(s.Distrust(t.Context(), 0, false))
	r, err := s.Reset(t.Context(), 0, nil, map[entry.Source]shard.Checkpoint{partitionSource(0): s.stored[0]}, shard.JournalPosition{})
	s.must(err)
	var ids []string
	for _, raw := range s.scan() {
		ids = append(ids, raw.ID)
	}
	s.must(r.Sift(t.Context(), ids, nil))
	s.must(r.Open(t.Context(), shard.Saved{}))

	s.schedule("orders", "a")
	if pending := s.status().Pending; pending != 1 {
		t.Errorf("%d are pending, want 1", pending)
	}
}

func TestACancelHasAVerdictThoughAKeptNoteIsAboutTheScheduleThatItStops(t *testing.T) {
	s := newOneShard(t)
	s.notes = true
	s.must(s.claim(confirmed))
	s.write(1, entry.Entry{ID: "other", Kind: entry.Cancel})
	before := s.stored[1]
	s.write(1, entry.Entry{ID: "a"})
	s.write(0, entry.Entry{ID: "a", Kind: entry.Cancel})
	s.tick(shard.Never, shard.Never) // the tombstone goes, and the note stays

	ticks := []shard.Tick{{Moves: []shard.Move{{Source: partitionSource(1), From: s.stored[1], To: before}}}}
	s.Tick(t.Context(), ticks)
	s.must(ticks[0].Err)
	s.stored[1] = before
	s.write(1, entry.Entry{ID: "a"})
	s.write(0, entry.Entry{ID: "a", Kind: entry.Cancel})
	if !slices.ContainsFunc(s.readNotes(), func(n *entry.Note) bool {
		return n.Kind == entry.NoteUncertain && n.CauseSource == partitionSource(0) && n.CauseOffset == 1
	}) {
		t.Error("the second cancel has no note")
	}
}

func TestScanNotesFindsEveryNoteAndNothingElse(t *testing.T) {
	s := newOneShard(t)
	s.notes = true
	for i := range scanEntries + 5 {
		s.write(0, entry.Entry{ID: strconv.Itoa(i), Kind: entry.Cancel})
	}
	want := slices.DeleteFunc(s.scan(), func(raw shard.Raw) bool { return !strings.HasPrefix(raw.ID, entry.NotePrefix(0)) })
	var got []shard.Raw
	s.must(s.ScanNotes(t.Context(), 0, func(page []shard.Raw) error {
		got = append(got, page...)
		return nil
	}))
	if len(got) != scanEntries+5 || slices.ContainsFunc(want, func(raw shard.Raw) bool { return !slices.Contains(got, raw) }) {
		t.Errorf("got %d notes, which are not the %d that are stored", len(got), len(want))
	}
}

func TestAScriptThatFindsALaneLostStopsNothingWithoutItsNote(t *testing.T) {
	for name, stop := range map[string]func(*oneShard) error{
		"a replacement": func(s *oneShard) error { return s.tryWrite(0, entry.Entry{ID: "a", Value: []byte("new")}) },
		"a sweep": func(s *oneShard) error {
			_, err := s.Sweep(s.t.Context(), 0, true)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newOneShard(t)
			s.write(0, entry.Entry{ID: "a", Labels: "x"})
			s.write(0, entry.Entry{ID: entry.LabelID(0, "x"), Kind: entry.Cancel})
			before := s.redis.HGetAll(t.Context(), s.keys[0].entries()).Val()
			s.must(s.redis.Del(t.Context(), s.keys[0].named("orders")).Err())
			s.notes = true
			if err := stop(s); !errors.Is(err, shard.ErrRebuilding) || !maps.Equal(before, s.redis.HGetAll(t.Context(), s.keys[0].entries()).Val()) {
				t.Errorf("got %v, or the entries have changed", err)
			}
		})
	}
}
