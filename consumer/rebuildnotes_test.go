package consumer

import (
	"slices"
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// The tombstone of what a sweep stopped outlasts a rebuild, so a replay would not make its note again.

const labelledA = "delay-id={one}a|delay-for=1h|delay-label=x"

func (s *simulation) sweepWithNotes() {
	for more := true; more; {
		swept, err := s.in.store.Sweep(s.ctx, oneShard, true)
		s.must(err)
		more = swept.More
	}
}

func (s *simulation) wantNotesAbout(ids ...string) {
	s.t.Helper()
	var about []string
	s.must(s.in.store.ScanNotes(s.ctx, oneShard, func(page []shard.Raw) error {
		for _, raw := range page {
			var e entry.Stored
			s.must(e.Decode(raw.ID, raw.Data, raw.Route))
			note, err := entry.DecodeNote(&e.Entry)
			s.must(err)
			about = append(about, note.About.ID())
		}
		return nil
	}))
	if !slices.Equal(about, ids) {
		s.t.Errorf("the notes are about %q, want %q", about, ids)
	}
}

func TestARebuildKeepsANoteWhoseRouteIsLost(t *testing.T) {
	s := newOneShard(t)
	taken := s.copyNow()
	s.store(0, 10, labelledA)
	s.store(1, 20, cancelAllX)
	s.sweepWithNotes()

	s.loseRoutes()
	s.rebuild(oneShard, taken)
	s.read(1, 0, 1)
	s.wantNotesAbout("{one}a")
}

func TestARebuildKeepsTheNoteOfAScheduleThatWasReadAfterTheSnapshot(t *testing.T) {
	s := newOneShard(t)
	s.store(1, 20, cancelAllX)
	s.sweepWithNotes()
	taken := s.copyNow()
	s.store(0, 10, labelledA)
	s.sweepWithNotes()

	s.rebuild(oneShard, taken)
	s.read(1, 0)
	s.sweepWithNotes()
	s.wantNotesAbout("{one}a")
}

func TestASnapshotsNoteIsDoneOnlyOnceTheMarksOfBothItsRequestsSaySo(t *testing.T) {
	for name, c := range map[string]struct {
		marked []int
		want   []string
	}{
		"the cancel-all's": {[]int{1}, []string{"{one}a"}},
		"the schedule's":   {[]int{0}, []string{"{one}a"}},
		"both":             {[]int{0, 1}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newOneShard(t)
			s.store(1, 20, cancelAllX)
			s.store(0, 10, labelledA)
			s.sweepWithNotes()
			taken := s.copyNow()
			for _, p := range c.marked {
				s.marks[s.in.ledger.partitions[p].source] = entry.Marks{Done: entry.Done{Offset: 1, Through: sentAt + 5000}}
			}

			s.flush()
			s.rebuild(oneShard, taken)
			s.sweepWithNotes()
			s.wantNotesAbout(c.want...)
		})
	}
}
