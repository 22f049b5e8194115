package delaystore

import (
	"fmt"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// A log is one partition's requests for one id, all of one millisecond: x is a cancel, and any
// other letter a schedule with that value.
func TestCancelWinsATieInAnyOrderOfReading(t *testing.T) {
	for _, c := range []struct{ one, other, want string }{
		{"xa", "x", ""},
		{"xa", "xx", ""},
		{"xa", "b", "a"},
		{"xxab", "c", "b"},
		{"xa", "xb", ""},
	} {
		for _, logs := range [][2]string{{c.one, c.other}, {c.other, c.one}} {
			t.Run(logs[0]+" and "+logs[1], func(t *testing.T) {
				s := newOneShard(t)
				s.must(s.claim(confirmed))
				for _, order := range interleavings(len(logs[0]), len(logs[1])) {
					t.Logf("reading partitions %v", order)
					s.writeTied(logs, order)
					s.finish(s.expectDue(c.want))
					s.tick(shard.Never, shard.Never)
					if count := s.redis.HLen(t.Context(), s.keys[0].prefix+"entries").Val(); count != 0 {
						t.Fatalf("%d entries outlast every tombstone", count)
					}
				}
			})
		}
	}
}

func TestTheCauseOfAStopInATieIsNeverAnEarlierCancel(t *testing.T) {
	for _, logs := range [][2]string{{"xa", "x"}, {"x", "xa"}, {"xa", "xx"}, {"xa", "xb"}, {"xab", "xxc"}} {
		for _, order := range interleavings(len(logs[0]), len(logs[1])) {
			t.Run(fmt.Sprint(logs, order), func(t *testing.T) {
				s := newOneShard(t)
				s.notes = true
				s.must(s.claim(confirmed))
				s.writeTied(logs, order)
				stopped := 0
				for _, note := range s.readNotes() {
					if note.Schedule == nil {
						continue
					}
					if stopped++; note.CauseSource == note.Schedule.Source && note.CauseOffset < note.Schedule.Offset {
						t.Errorf("offset %d of %v is said to be stopped by offset %d", note.Schedule.Offset, note.CauseSource, note.CauseOffset)
					}
				}
				if want := len(strings.ReplaceAll(logs[0]+logs[1], "x", "")); stopped != want {
					t.Errorf("%d schedules are said to be stopped, want %d", stopped, want)
				}
			})
		}
	}
}

func TestAReleasedWitnessOfTwoPartitionsStopsAScheduleWithoutBeingItsCause(t *testing.T) {
	s := newOneShard(t)
	s.must(s.claim(confirmed))
	s.writeTied([2]string{"x", "x"}, []int{0, 1})
	witness := entry.Entry{ID: strings.Repeat("\x00", 256) + "id", Kind: entry.Cancel, Timestamp: longAgo, Arrival: longAgo}
	s.must(s.redis.HSet(t.Context(), s.keys[0].prefix+"entries", witness.ID, witness.Append(nil, entry.Route{})).Err())
	s.notes = true
	s.writeTied([2]string{"", "a"}, []int{1})
	if notes := s.readNotes(); len(notes) != 1 || notes[0].CauseSource != partitionSource(1) {
		t.Errorf("got the notes %+v, want one with a real partition as its cause", notes)
	}
}

func TestACancelFromASnapshotStillWinsATieOnceItsOwnPartitionHasReplacedIt(t *testing.T) {
	s := newOneShard(t)
	s.writeTied([2]string{"x"}, []int{0})
	saved, checkpoint := s.scan()[0], s.stored[0]
	s.writeTied([2]string{"a"}, []int{0})

	s.must(s.Distrust(t.Context(), 0, false))
	r, err := s.Reset(t.Context(), 0, nil, map[entry.Source]shard.Checkpoint{partitionSource(0): checkpoint}, shard.JournalPosition{})
	s.must(err)
	var gone []string
	var kept []shard.Change
	route := entry.NewRoute("orders", "requests")
	for _, raw := range s.scan() {
		if raw.ID == "id" {
			kept = append(kept, shard.Change{ID: raw.ID, Data: []byte(raw.Data), Route: &route, At: longAgo})
		} else {
			gone = append(gone, raw.ID)
		}
	}
	s.must(r.Sift(t.Context(), gone, kept))
	s.must(r.Load(t.Context(), []shard.Change{{ID: saved.ID, Data: []byte(saved.Data), Kind: entry.Cancel, At: longAgo}}, shard.Rebuild{}))
	s.must(r.Open(t.Context(), shard.Saved{}))

	s.stored[0] = checkpoint
	s.must(s.claim(confirmed))
	s.writeTied([2]string{"a", "b"}, []int{0, 1})
	s.expectDue("a")
}

// writeTied stores two partitions' logs, taking the next request from each partition that order names.
func (s *oneShard) writeTied(logs [2]string, order []int) {
	for _, p := range order {
		request := entry.Entry{ID: "id", Value: []byte(logs[p][:1])}
		if logs[p][0] == 'x' {
			request = entry.Entry{ID: "id", Kind: entry.Cancel}
		}
		s.write(p, request)
		logs[p] = logs[p][1:]
	}
}

// interleavings returns every order in which two partitions of these lengths can be read.
func interleavings(first, second int) (orders [][]int) {
	if first+second == 0 {
		return [][]int{nil}
	}
	for p, rest := range [][2]int{{first - 1, second}, {first, second - 1}} {
		if rest[p] >= 0 {
			for _, order := range interleavings(rest[0], rest[1]) {
				orders = append(orders, append(order, p))
			}
		}
	}
	return orders
}
