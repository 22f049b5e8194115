package consumer

import (
	"fmt"
	"slices"
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

func TestReadingAheadKeepsTheLaterOfTwoCancelAlls(t *testing.T) {
	s := newOneShard(t)
	s.store(2, 15, ensureA)
	s.send(0, 20, "", cancelAllX)
	s.send(1, 10, "", cancelAllX)
	s.readAhead(1)
	s.sweepAll()
	s.wantStored(nil)
}

func TestACancelAllDoesNotRestartAnotherLabelsSweep(t *testing.T) {
	s := newOneShard(t)
	s.store(1, 10, cancelAllX)
	for i := range shard.BatchLimit {
		s.send(0, 20, "", fmt.Sprint("delay-for=1h|delay-label=x|delay-id={one}", i)) // too late to be stopped, so each is passed over
	}
	s.read(shard.BatchLimit, 0)
	for steps := int64(0); s.statuses()[oneShard].Sweeping; steps++ {
		if s.sweep(oneShard); steps < 5 {
			s.store(1, 30+steps, "delay-action=cancel-all|delay-label=y")
		} else if steps > 6 {
			t.Fatal("the sweep has started again")
		}
	}
}

func TestASweepOfMembersTellsAScheduleFromItsReplacement(t *testing.T) {
	s := newOneShard(t)
	member := func() string {
		records := s.scan(oneShard)
		raw := records[slices.IndexFunc(records, func(raw shard.Raw) bool { return raw.ID == "{one}a" })]
		return string(entry.MemberOf(raw.ID, raw.Data))
	}
	s.store(0, 10, ensureA)
	stopped := member()
	s.store(0, 20, cancelAllX)
	replacement := s.store(0, 30, ensureA)
	swept, err := s.in.store.Sweep(s.ctx, oneShard, false, stopped, member())
	if s.must(err); !slices.Equal(swept.Absent, []string{stopped}) {
		t.Errorf("absent: %q, want only %q", swept.Absent, stopped)
	}
	s.wantStored(map[string]place{"a": replacement})
}

func TestReadingAheadSweepsAShardThatIsLoadingItsSnapshot(t *testing.T) {
	s := newOneShard(t)
	shielded := s.store(0, 10, ensureA)
	s.store(0, 10, "delay-id={one}flood|delay-for=1h|delay-label=y")
	s.store(0, 30, ensureA)
	s.store(1, 20, cancelAllX)
	s.sweepAll()
	taken := s.copyNow()
	taken.records = slices.DeleteFunc(taken.records, func(raw shard.Raw) bool { return raw.ID == entry.ShieldID("{one}a") }) // it waits for room
	s.flush()
	s.load(oneShard, taken)
	s.restart(0)

	s.send(1, 40, "", "delay-action=cancel-all|delay-label=y")
	l := s.readAhead(1)
	for range 3 { // a turn may have time for only one step
		s.must(l.sweepLoading(s.ctx))
	}
	s.wantStored(map[string]place{"a": shielded})
}

type droppedNotes struct {
	noEvents
	count int
}

func (d *droppedNotes) DropNotes(count int) { d.count += count }

func TestReadingAheadKeepsTheTombstoneOfWhatACancelAllSweeps(t *testing.T) {
	s, dropped := newOneShard(t), new(droppedNotes)
	s.in.events = dropped
	s.store(0, 0, "delay-action=cancel|delay-id={one}old")
	s.store(0, 20, "delay-id={one}a|delay-for=1h|delay-label=x")
	s.send(1, 10, "", "delay-id={one}a|delay-for=1h")
	s.send(2, 30, "", cancelAllX)
	s.latest = sentAt + 60_000
	l := s.readAhead(1)
	s.sweepAll()
	l.shards[oneShard].Clear = true
	s.must(l.report(s.ctx))
	if l.removed != 1 || dropped.count != 0 {
		t.Errorf("clearing one tombstone removed %d, and counted %d events as dropped", l.removed, dropped.count)
	}

	s.restart(0)
	s.read(1, 1, 2)
	s.sweepAll()
	s.wantStored(nil)
}

func TestACancelAllWinsATieThoughAnotherOfItsMillisecondComesBeforeTheSchedule(t *testing.T) {
	for _, own := range []int{0, 1} {
		for _, order := range [][]int{{0, 1}, {1, 0}} {
			t.Run(fmt.Sprint("on ", own, ", read ", order), func(t *testing.T) {
				s := newOneShard(t)
				s.send(0, 10, "", cancelAllX)
				s.send(1, 10, "", cancelAllX)
				s.send(own, 10, "", "delay-id={one}tied|delay-for=1h|delay-label=x")
				later := s.send(own, 11, "", "delay-id={one}later|delay-for=1h|delay-label=x")
				for _, partition := range order {
					s.read(3, partition)
					s.sweepAll()
				}
				s.wantStored(map[string]place{"later": later})
			})
		}
	}
}
