package consumer

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// These are the cases that the model leaves out: an id or a label on several partitions, and a full Redis.

const (
	ensureA    = "delay-action=ensure|delay-id={one}a|delay-for=1h|delay-label=x"
	spentA     = "delay-action=ensure|delay-id={one}a|delay-until=1000000000"
	cancelA    = "delay-action=cancel|delay-id={one}a"
	cancelAllX = "delay-action=cancel-all|delay-label=x"
)

func newOneShard(t *testing.T) *simulation {
	t.Parallel()
	return newSimulation(t, 3, []int{oneShard}, kit.WithVars(kit.Vars{"BRIDGE_TOMBSTONE_TTL": "1s"}))
}

// store sends a request, and reads it at once.
func (s *simulation) store(partition int, at int64, headers string) place {
	where := s.send(partition, at, "", headers)
	s.read(1, partition)
	return where
}

// passTo ticks with every partition read through a time.
func (s *simulation) passTo(at int64) {
	s.latest = sentAt + at
	s.read(0, upTo(len(s.logs))...)
	s.tick()
}

func (s *simulation) sweepAll() {
	for more := true; more; {
		more = s.sweep(oneShard)
	}
}

// wantStored takes the schedules that the shard has, stopped or not, by their ids after the tag.
func (s *simulation) wantStored(want map[string]place) {
	s.t.Helper()
	got := make(map[string]place)
	for _, raw := range s.scan(oneShard) {
		var e entry.Stored
		if s.must(e.Decode(raw.ID, raw.Data, raw.Route)); e.Kind == entry.Schedule {
			got[strings.TrimPrefix(e.ID, oneTag)] = placeOf(&e.Entry)
		}
	}
	if !maps.Equal(got, want) {
		s.t.Errorf("stored: %v, want %v", got, want)
	}
}

func TestAnIgnoredEnsureOutranksOlderRequestsFromOtherPartitions(t *testing.T) {
	for name, older := range map[string]string{"cancel": cancelA, "cancel-all": cancelAllX, "schedule": "delay-id={one}a|delay-for=2h"} {
		t.Run(name+" in the same batch", func(t *testing.T) {
			s := newOneShard(t)
			first := s.store(0, 10, ensureA)
			s.send(0, 30, "", ensureA)
			s.send(1, 20, "", older)
			s.read(1, 0, 1)
			s.sweepAll()
			s.wantStored(map[string]place{"a": first})

			s.store(1, 30, older)
			if s.sweepAll(); s.holdings(oneShard, "{one}a")["{one}a"].Source.Partition == 0 && name == "schedule" {
				t.Error("a request that is no older has lost")
			} else if name != "schedule" {
				s.wantStored(nil)
			}
		})
		t.Run(name+" after a rebuild and an older ensure", func(t *testing.T) {
			s := newOneShard(t)
			first := s.store(0, 10, ensureA)
			s.store(0, 30, ensureA)
			s.store(2, 15, ensureA)
			taken := s.copyNow()
			s.flush()
			s.rebuild(oneShard, taken)
			s.store(1, 20, older)
			s.sweepAll()
			s.wantStored(map[string]place{"a": first})
		})
	}
}

func (s *simulation) copyNow() copied {
	taken, unpin := s.pin(oneShard)
	defer unpin()
	taken.records = s.scan(oneShard)
	return taken
}

func TestASpentEnsureDoesNotBringBackWhatACancelAllHasStopped(t *testing.T) {
	s := newOneShard(t)
	s.store(0, 10, ensureA)
	s.store(1, 20, cancelAllX)
	s.store(0, 30, spentA)
	s.sweepAll()
	s.wantStored(nil)
}

func TestAShieldOutlastsTheSweepAndOlderTombstonesDoNotWaitForIt(t *testing.T) {
	s := newOneShard(t)
	s.store(0, 0, "delay-action=cancel|delay-id={one}old")
	first := s.store(0, 5000, ensureA)
	s.store(0, 7000, ensureA)
	s.store(1, 6000, cancelAllX)
	s.passTo(60_000)
	if s.holdings(oneShard, "{one}old")["{one}old"] != (shard.Holding{}) {
		t.Error("a steady flow of cancel-alls would keep every tombstone")
	}
	s.sweepAll()
	s.wantStored(map[string]place{"a": first})
}

func TestEnsuresInBulkShareTheirRoundTrips(t *testing.T) {
	s := newOneShard(t)
	const ids = shard.BatchLimit + 10
	want, value := make(map[string]place), strings.Repeat("v", 900) // more than one script takes, by number and by size
	for i := range ids {
		want[fmt.Sprint(i)] = s.send(0, 0, value, fmt.Sprint("delay-action=ensure|delay-every=1h|delay-id={one}", i))
	}
	for i := range 2 * ids { // two replicas start side by side
		s.send(0, 1, value, fmt.Sprint("delay-action=ensure|delay-every=1h|delay-id={one}", i/2))
	}
	for _, count := range []int64{ids, 2 * ids} {
		chunks := []*chunk{s.fetch(new(*s.fetches[0]), count)}
		held, err := s.in.store.Holdings(s.ctx, s.in.inquire(chunks, nil)...)
		s.must(err)
		if _, rest := holdings(held).decideRun(chunks); rest != nil {
			t.Errorf("%d of %d requests are left for further runs", len(rest[0].changes), count)
		}
		s.read(count, 0)
	}
	s.wantStored(want)
}

func TestAnEnsureIsComparedAsItsHeadersAreRead(t *testing.T) {
	const (
		ensure = "delay-action=ensure|delay-id={one}a|"
		spring = `delay-every=1800.000000000|spring_json_header_types={"delay-every":"java.time.Duration"}`
	)
	s := newOneShard(t)
	for i, c := range []struct {
		first, second string
		same          bool
	}{
		{spring, spring, true},
		{"delay-every=1h|delay-label=a,b", "Delay_Every=PT60M|delay-label= b , a|traceparent=1", true},
		{"delay-cron=@daily", "delay-cron=0 0 0 * * ?|delay-timezone=UTC", true},
		{"delay-cron=0 9 * * MON-WED", "delay-cron=0  9 * * 1,2,3", true},
		{"delay-cron=0 9 * * *", "delay-cron=0 9 * * *|delay-timezone=Europe/London", false},
		{"delay-cron=0 9 * * *", "delay-cron=0 9 * 1-11 *", false},
		{"delay-every=1h", "delay-every=1h|own=1", false},
	} {
		at := int64(10 * i)
		s.store(0, at, cancelA)
		want, second := s.store(0, at+1, ensure+c.first), s.store(0, at+2, ensure+c.second)
		if !c.same {
			want = second
		}
		s.wantStored(map[string]place{"a": want})
	}
}

func TestReadingAheadKeepsWhatAnUnreadEnsureNeeds(t *testing.T) {
	s := newOneShard(t)
	const ended = "delay-action=ensure|delay-id={one}ended|delay-for=5s"
	s.store(0, 0, ended)
	first := s.store(0, 10, ensureA)
	s.store(0, 30, ensureA)
	s.store(1, 30, "delay-action=cancel|delay-id={one}cancelled")
	s.store(1, 30, "delay-action=cancel-all|delay-label=y")
	s.sweepAll()
	s.unguarded = sentAt + 5000
	s.mark()

	s.send(0, 40, "", ended)
	s.send(0, 40, "", ensureA)
	s.send(2, 20, "", cancelA)
	s.send(2, 20, "", "delay-action=ensure|delay-id={one}cancelled|delay-for=1h")
	s.send(2, 20, "", "delay-id={one}stopped|delay-for=1h|delay-label=y")
	s.latest = sentAt + 60_000
	l := s.readAhead(3)
	l.shards[oneShard].Clear = true
	s.must(l.report(s.ctx))
	s.wantStored(map[string]place{"a": first})

	s.restart(0)
	s.read(3, 2, 0)
	s.sweepAll()
	s.wantStored(map[string]place{"a": first})
}

func TestAnEnsureDoesNotRestartWhatAFullRedisHasStoppedSince(t *testing.T) {
	for name, later := range map[string]string{"cancelled": cancelA, "replaced": "delay-id={one}a|delay-for=2h"} {
		t.Run(name, func(t *testing.T) {
			s := newOneShard(t)
			s.store(0, 0, ensureA)
			s.send(0, 10, "", ensureA)
			last := s.send(0, 20, "", later)
			s.latest = sentAt + 60_000
			for range 2 { // the second pass finds the placeholder
				l := s.readAhead(2)
				l.shards[oneShard].Clear = true
				s.must(l.report(s.ctx))
				s.store(1, 30, "delay-action=cancel|delay-id={one}other")
			}

			s.read(1, 0)
			s.wantStored(nil)
			if s.read(1, 0); later == cancelA {
				s.wantStored(nil)
			} else {
				s.wantStored(map[string]place{"a": last})
			}
		})
	}
}

func TestARebuildOnAFullRedisDeliversNothingThatAnUnstoredRequestMayHaveReplaced(t *testing.T) {
	for name, c := range map[string]struct {
		later string
		held  bool
	}{
		"an ensure":           {"delay-action=ensure|delay-id={one}a|delay-for=2h", true},
		"a unique request":    {"delay-unique-for=1h|delay-id={one}a|delay-for=2h", true},
		"another id's ensure": {"delay-action=ensure|delay-id={one}b|delay-for=2h", false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newOneShard(t)
			const soon = "delay-action=ensure|delay-id={one}a|delay-for=10s"
			s.store(0, 0, soon)
			s.store(0, 5, soon)
			taken := s.copyNow()
			s.store(0, 10, c.later)
			s.flush()
			s.rebuild(oneShard, taken)

			s.latest = sentAt + 60_000
			l := s.readAhead(1)
			l.shards[oneShard].Timed = true
			for i := range l.times {
				l.shards[oneShard].Moves[i].Times = l.times[i]
			}
			s.must(l.step(s.ctx))
			if delivered, _ := s.deliver(func() {}); delivered == c.held {
				t.Errorf("delivered: %t", delivered)
			}
		})
	}
}
