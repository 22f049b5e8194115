package delaystore

import (
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// writeNoted stores a schedule of the id "a" that is due long after its request. A quiet one is read again, and covered by the mark.
func (s *oneShard) writeNoted(partition int, timestamp int64, quiet bool) {
	s.t.Helper()
	from, route := s.stored[partition], entry.NewRoute("orders", "requests")
	e := entry.Entry{ID: "a", Source: partitionSource(partition), Offset: from.Offset, Timestamp: timestamp, Arrival: timestamp}
	e.Due, e.Run = longAgo+3_600_000, 1
	s.stored[partition] = shard.Checkpoint{Offset: from.Offset + 1, Arrival: e.Arrival, Known: true}
	writes := []shard.Write{{
		Notes: true, Moves: []shard.Move{{Source: e.Source, From: from, To: s.stored[partition]}},
		Changes: []shard.Change{{ID: e.ID, Data: e.Append(nil, route), Route: &route, At: e.Due, Quiet: quiet}},
	}}
	s.Write(s.t.Context(), writes)
	s.must(writes[0].Err)
}

func TestAReplacementThatAReplayReadsFirstHasOneNote(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	s.writeNoted(1, longAgo+9000, false)
	s.writeNoted(0, longAgo, true)
	s.writeNoted(0, longAgo+1000, true)
	s.writeNoted(1, longAgo+9500, false)
	s.tick(longAgo+20_000, longAgo+20_000)

	r := s.read(0)
	s.must(r.Err)
	// Each is by the offset of its cause, which is also the request whose mark covers it.
	want := map[int64]entry.NoteKind{0: entry.NoteUncertain, 1: entry.NoteReplaced}
	if len(r.Items) != len(want) {
		t.Fatalf("%d notes, want %d", len(r.Items), len(want))
	}
	for _, item := range r.Items {
		note, err := entry.DecodeNote(&item.Entry)
		s.must(err)
		if note.Kind != want[note.CauseOffset] || note.About.ID() != "a" || item.Source != partitionSource(1) || item.Offset != note.CauseOffset {
			t.Errorf("the note of %v at offset %d is %+v", item.Source, item.Offset, note)
		}
	}
}
