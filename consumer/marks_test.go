package consumer

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

type markRig struct {
	markKeeper
	t    *testing.T
	mark entry.Marks
}

func newMarkRig(t *testing.T) *markRig {
	return &markRig{t: t, mark: entry.Marks{Done: entry.Done{Offset: 10, Through: 1000}}}
}

// tick has the shards in [from, to) confirm.
func (r *markRig) tick(from, to int, offset, through int64, lagging ...shard.Lagging) {
	for n := from; n < to; n++ {
		r.confirm(&shard.Tick{Shard: n, FirstNote: shard.Never, Through: through, Lagging: lagging}, offset, r.mark, true)
	}
	r.mark = r.advance(r.mark)
}

func (r *markRig) expect(when, target string, offset, through int64) {
	r.t.Helper()
	if got, want := r.mark.Of(target), (entry.Done{Offset: offset, Through: through}); got != want {
		r.t.Errorf("%s: the mark of %q is %+v, want %+v", when, target, got, want)
	}
}

func lagging(target string, earliest, firstArrival int64) shard.Lagging {
	return shard.Lagging{Lane: shard.Lane{Target: target}, Earliest: earliest, FirstArrival: firstArrival}
}

func TestMarkNeedsEveryShardAndNeverFalls(t *testing.T) {
	r := newMarkRig(t)
	r.tick(1, entry.Shards, 50, 5000)
	r.expect("one shard silent", "any", 10, 1000)
	r.tick(0, 1, 0, 5000)
	r.expect("one shard emptied", "any", 10, 1000)
	r.tick(0, 1, 50, 900)
	r.expect("one shard with older work unfinished", "any", 10, 1000)
	r.tick(0, 1, 40, 3000)
	r.expect("all confirmed", "any", 40, 3000)
}

func TestALaggingTargetHoldsBackOnlyItsOwnMark(t *testing.T) {
	r := newMarkRig(t)
	r.tick(1, entry.Shards, 50, 5000)
	aside := lagging("stuck", 2000, 0)
	aside.Lane = aside.ForPartition(3)
	r.tick(0, 1, 50, 5000, aside, lagging("stuck", 3000, 0), lagging("past", 7, 0))
	r.expect("lagging", "other", 50, 5000)
	r.expect("lagging", "stuck", 50, 1999)
	r.expect("lagging", "past", 10, 1000)

	r.tick(0, entry.Shards, 60, 6000)
	if r.expect("recovered", "stuck", 60, 6000); len(r.mark.Targets) > 0 {
		t.Errorf("%v are left", r.mark.Targets)
	}
}

func TestAMarkWaitsForTheNotesFromBeforeIt(t *testing.T) {
	r := newMarkRig(t)
	tick := func(now, firstNote int64, moving bool) {
		for n := range entry.Shards {
			word := shard.Tick{Shard: n, Now: now, Through: now - 1000, FirstNote: firstNote}
			if now%2 == 0 { // they are set aside
				word.FirstNote, word.Lagging = shard.Never, []shard.Lagging{lagging(entry.NotesTarget, firstNote, 0)}
			}
			r.confirm(&word, 50, r.mark, moving)
		}
		r.mark = r.advance(r.mark)
	}
	for now := range int64(3 * notePatience) {
		tick(5000+now, 3000, false)
	}
	r.expect("while Kafka is away", "any", 10, 1000)
	tick(8000, 5000, true)
	r.expect("with a note from the tick's own millisecond", "any", 10, 1000)
	tick(9000, 5001, true)
	r.expect("once they have gone", "any", 50, 4000)

	for range notePatience {
		r.expect("while later ones wait", "any", 50, 4000)
		tick(20_000, 5001, true)
	}
	r.expect("when only the events topic fails", "any", 50, 8000)
}

func TestRequestsForThePastAreMarkedByTheirArrival(t *testing.T) {
	r := newMarkRig(t)
	r.passed(shard.Checkpoint{Offset: 20, Arrival: 4000})
	r.passed(shard.Checkpoint{Offset: 30, Arrival: 4500})
	r.tick(0, entry.Shards, 50, 5000, lagging("past", 7, 4500))
	r.expect("with arrivals from 4500 unfinished", "past", 20, 5000)
}

func TestManyLaggingTargetsShareAMarkAndFitACommit(t *testing.T) {
	r := newMarkRig(t)
	var lanes []shard.Lagging
	for n := range int64(maxTargetMarks + maxSharing + 5) {
		lanes = append(lanes, lagging(fmt.Sprint("stuck-", n), 1<<42+n, 0))
	}
	r.tick(0, entry.Shards, 1<<47, 1<<43, lanes...)
	r.expect("too many", "other", 1<<47, 1<<42+maxTargetMarks+maxSharing-1)
	lanes = lanes[:maxTargetMarks+maxSharing]
	r.tick(0, entry.Shards, 1<<47, 1<<43, lanes...)
	r.expect("many", "other", 1<<47, 1<<43)
	r.expect("many", "stuck-100", 1<<47, 1<<42+maxTargetMarks-1)
	for _, lane := range lanes {
		if done := r.mark.Of(lane.Target); done.Through >= lane.Earliest {
			t.Errorf("%+v covers %+v", done, lane)
		}
	}

	m := mark{Marks: r.mark}
	for n := range int64(2 * maxDenials) {
		m.deny(fmt.Sprint(n), 1<<47+n)
	}
	if metadata, err := json.Marshal(m); err != nil || len(metadata) > 4096 {
		t.Errorf("the metadata has %d bytes, %v", len(metadata), err)
	}
}
