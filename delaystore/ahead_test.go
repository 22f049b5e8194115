package delaystore

import (
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// ensured is an id in shard 0 that readAhead has seen an ensure for.
var ensured = func() (id string) {
	for id = "e"; entry.ShardOf(id) != 0; {
		id += "e"
	}
	return id
}()

// readAhead takes a step in which both partitions are read through the given time, and partition 1 has the requests.
func (s *oneShard) readAhead(l *shard.Lookahead, through int64, requests ...entry.Entry) {
	s.t.Helper()
	l.Pass, l.Timed, l.Clear, l.Moves = "pass", true, true, nil
	for p, checkpoint := range s.stored {
		l.Moves = append(l.Moves, shard.Move{Source: partitionSource(p), From: checkpoint, Times: shard.Times{Frontier: through, Horizon: through}})
	}
	for _, e := range requests {
		e.Source, e.Offset, e.Arrival, e.Run = partitionSource(1), 1000, e.Timestamp, 1
		l.Changes = append(l.Changes, shard.Change{ID: e.ID, Data: e.Append(nil, entry.NewRoute("orders", "requests")), FollowsEnsure: e.ID == ensured})
	}
	steps := []shard.Lookahead{*l}
	s.ReadAhead(s.t.Context(), steps)
	*l = steps[0]
	s.must(l.Err)
}

func TestReadingAheadRemovesWhatIsSupersededAndLetsTheRestGo(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	s.schedule("orders", "cancelled", "replaced", "newer")
	s.readAhead(new(shard.Lookahead), longAgo,
		entry.Entry{ID: "cancelled", Kind: entry.Cancel, Timestamp: longAgo + 1}, entry.Entry{ID: "replaced", Timestamp: longAgo + 1},
		entry.Entry{ID: "newer", Kind: entry.Cancel, Timestamp: longAgo - 1}, entry.Entry{ID: "unknown", Timestamp: longAgo})
	if items := s.read(0).Items; s.ids() != "newer" || len(items) != 1 || !s.status().Full {
		t.Errorf("%q are left and %d are due, with status %+v", s.ids(), len(items), s.status())
	}
}

func TestAWriteTakesBackWhatReadingAheadHadAllowed(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	var pass shard.Lookahead
	s.readAhead(&pass, longAgo, entry.Entry{ID: "a", Kind: entry.Cancel, Timestamp: longAgo + 1})
	s.schedule("orders", "a")
	if s.readAhead(&pass, longAgo); !pass.Broken || len(s.read(0).Items) > 0 {
		t.Errorf("a schedule whose cancel the pass had gone by may be delivered: %+v", pass)
	}
}

func TestReadingAheadClearsOnlyTheTombstonesThatNoUnreadRequestNeeds(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	s.write(0, entry.Entry{ID: "needed", Kind: entry.Cancel})
	s.write(0, entry.Entry{ID: "idle", Kind: entry.Cancel})
	s.schedule("orders", "replacement")
	s.write(0, entry.Entry{ID: "recent", Kind: entry.Cancel, Timestamp: longAgo + 9000})

	var pass shard.Lookahead
	s.readAhead(&pass, 1, entry.Entry{ID: "needed", Timestamp: longAgo - 1}, entry.Entry{ID: "replacement", Timestamp: longAgo - 1})
	s.finish(s.expectDue("replacement"))
	if s.readAhead(&pass, longAgo+5000); s.ids() != "needed recent replacement" {
		t.Errorf("%q are left", s.ids())
	}
}

func TestAPlaceholderIsNotTakenForFreeMemoryOrForAFinishedSchedule(t *testing.T) {
	s := newOneShard(t)
	s.schedule("orders", ensured)
	var pass shard.Lookahead
	if s.readAhead(&pass, longAgo, entry.Entry{ID: ensured, Kind: entry.Cancel, Timestamp: longAgo + 20}); pass.Stopped != 1 || pass.Removed != 0 {
		t.Errorf("%d are stopped and %d removed, want 1 and 0", pass.Stopped, pass.Removed)
	}
	if found, err := s.Lookup(t.Context(), ensured); err != nil || found.Entry != nil {
		t.Errorf("a look-up found %+v, %v", found.Entry, err)
	}

	s.notes = true
	s.must(s.claim(confirmed))
	s.write(0, entry.Entry{ID: ensured, Timestamp: longAgo + 10})
	if notes := s.readNotes(); len(notes) != 1 || notes[0].Kind != entry.NoteUncertain {
		t.Errorf("a schedule that lost to it left %+v, want one uncertain note", notes)
	}
}
