package consumer

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// tied is a request for an id whose requests all have one of two timestamps.
type tied struct {
	place
	at     int64
	cancel bool
}

func (r tied) stops(schedule tied) bool {
	if r.partition == schedule.partition {
		return r.offset > schedule.offset
	}
	return r.at > schedule.at || r.at == schedule.at && r.cancel
}

func TestAFullRedisForgetsNoCancelThatWinsATie(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, rng := newOneShard(t), rand.New(rand.NewPCG(seed, 0))
			requests := make(map[string][]tied)
			for n := range int64(300) {
				id, at := fmt.Sprint(oneTag, n), 10*n
				for range 3 + rng.IntN(3) {
					at += rng.Int64N(8) / 7
					r, headers := tied{at: at, cancel: rng.IntN(3) == 0}, "delay-action=cancel"
					if !r.cancel {
						headers = "delay-for=24h|delay-label=" + []string{"x", "y"}[rng.IntN(2)]
					}
					r.place = s.send(rng.IntN(3), at, "", headers+"|delay-id="+id)
					requests[id] = append(requests[id], r)
				}
			}
			swept := seed%2 == 0
			if swept {
				s.send(2, 5000, "", cancelAllX)
			}
			s.latest = sentAt + 60_000

			for unread := s.unread(); len(unread) > 0; unread = s.unread() {
				s.read(1+rng.Int64N(300), unread[rng.IntN(len(unread))])
				for range 2 { // the second pass clears what the first one's sweep has left
					l := s.readAhead(2000)
					s.sweepAll()
					l.shards[oneShard].Clear = true
					s.must(l.report(s.ctx))
				}
			}

			pending := make(map[string]place)
			for _, raw := range s.scan(oneShard) {
				var e entry.Stored
				if s.must(e.Decode(raw.ID, raw.Data, raw.Route)); e.Kind == entry.Schedule {
					pending[e.ID] = placeOf(&e.Entry)
				}
			}
			for id, sent := range requests {
				var mayWin []place
				for _, schedule := range sent {
					if !schedule.cancel && !slices.ContainsFunc(sent, func(r tied) bool { return r.stops(schedule) }) {
						mayWin = append(mayWin, schedule.place)
					}
				}
				if got, found := pending[id]; found && !slices.Contains(mayWin, got) || !found && !swept && len(mayWin) > 0 {
					t.Errorf("of %+v, %+v is pending (%v)", sent, got, found)
				}
			}
		})
	}
}

func TestACancelStillWinsATieWhenAFullRedisHasRemovedWhatFollowedIt(t *testing.T) {
	s := newOneShard(t)
	const scheduleA = "delay-id={one}a|delay-for=1h"
	s.store(0, 10, cancelA)
	s.store(0, 10, scheduleA)
	last := s.send(0, 10, "", scheduleA)
	s.send(1, 10, "", scheduleA)
	s.readAhead(1)
	s.wantStored(nil)

	s.read(1, 1)
	s.wantStored(nil)
	s.read(1, 0)
	s.wantStored(map[string]place{"a": last})
}

func TestReadingAheadKeepsBothOfTwoTiedCancelAlls(t *testing.T) {
	for stored := range 2 {
		t.Run(fmt.Sprint("stored from ", stored), func(t *testing.T) {
			s := newOneShard(t)
			s.store(stored, 10, cancelAllX)
			s.store(stored, 10, "delay-id={one}before|delay-for=1h|delay-label=x")
			s.sweepAll()
			s.send(1-stored, 10, "", cancelAllX)
			s.send(1-stored, 10, "", "delay-id={one}after|delay-for=1h|delay-label=x")
			s.readAhead(2)
			s.sweepAll()
			s.wantStored(nil)

			s.read(2, 1-stored)
			s.sweepAll()
			s.wantStored(nil)
		})
	}
}

func TestASnapshotHasTheWitnessOfAnEntryThatItMeets(t *testing.T) {
	s := newOneShard(t)
	const scheduleA = "delay-id={one}a|delay-for=1h"
	s.store(0, 10, cancelA)
	taken, unpin := s.pin(oneShard)
	s.store(0, 10, scheduleA)
	s.must(s.in.store.Scan(s.ctx, oneShard, func(page []shard.Raw) error {
		// The cursor had passed the witness's own place before it was stored.
		if at := slices.IndexFunc(page, func(raw shard.Raw) bool { return raw.ID == oneTag+"a" }); at >= 0 {
			taken.records = page[at:min(at+2, len(page))]
		}
		if len(page) != 3 {
			t.Errorf("the page has %d records, want the entry and its witness twice", len(page))
		}
		return nil
	}))
	unpin()

	s.flush()
	s.rebuild(oneShard, taken)
	s.read(1, 0)
	s.store(1, 10, scheduleA)
	s.wantStored(map[string]place{"a": {0, 1}})
}
