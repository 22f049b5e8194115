package consumer

import (
	"fmt"
	"testing"
)

func TestAnIgnoredEnsuresWindowDoesNotShutOutItsSchedule(t *testing.T) {
	s := newOneShard(t)
	request := fmt.Sprint("delay-action=ensure|delay-id={one}a|delay-unique-for=1s|delay-until=", sentAt+5000)
	overdue := s.store(0, 10, request)
	s.store(0, 6000, request)

	s.loseRoutes()
	s.rebuild(oneShard, copied{})
	s.read(2, 0)
	s.wantStored(map[string]place{"a": overdue})
}

func TestAReplayIsJudgedByTheWindowOfItsCheckpoints(t *testing.T) {
	for name, slowScan := range map[string]bool{"Redis has a later one": false, "the scan met a later one": true} {
		t.Run(name, func(t *testing.T) {
			s := newOneShard(t)
			ensure := func(at int64, uniqueFor string, due int64) place {
				return s.store(0, at, fmt.Sprint("delay-action=ensure|delay-id={one}a|delay-unique-for=", uniqueFor, "|delay-until=", sentAt+due))
			}
			// What a window keeps for one snapshot is of no use to the next.
			_, unpin := s.pin(oneShard)
			ensure(0, "1s", 100_000)
			ensure(1000, "9s", 100_000)
			unpin()

			taken, unpin := s.pin(oneShard)
			if taken.records = s.scan(oneShard); !slowScan {
				unpin()
			}
			ensure(2000, "1h", 200_000) // ignored, or it would shut out the next two
			last := ensure(10_000, "1s", 300_000)
			ensure(12_000, "1s", 300_000)
			if slowScan {
				for i, late := range s.scan(oneShard) {
					if late.ID != "{one}a" {
						taken.records[i] = late
					}
				}
				unpin()
				s.flush()
			} else {
				s.loseRoutes()
			}

			s.rebuild(oneShard, taken)
			s.read(3, 0)
			s.wantStored(map[string]place{"a": last})
			afterTheWindow := ensure(13_000, "1s", 400_000)
			s.wantStored(map[string]place{"a": afterTheWindow})
		})
	}
}

func TestAnEnsureIsLetInAgainThoughRetentionHasCutTheWindowsBeforeIt(t *testing.T) {
	s := newOneShard(t)
	const plain = "delay-id={one}a|delay-for=1h|delay-unique-for=10s"
	for _, at := range []int64{0, 9000, 11_000, 20_000} {
		s.store(0, at, plain)
	}
	last := s.store(0, 22_000, ensureA+"|delay-unique-for=10s")

	s.logs[0][0].Headers = headersFrom("delay-action=cancel|delay-id={one}other") // as if it were gone
	s.rebuild(oneShard, copied{})
	s.read(3, 0)
	_, unpin := s.pin(oneShard) // a shard that has no snapshot is soon due for one
	s.read(2, 0)
	unpin()
	s.wantStored(map[string]place{"a": last})
}

func TestTheLongerWindowHoldsWhenAnEarlierRequestFromAnotherPartitionIsReadAfterAnEnsure(t *testing.T) {
	for _, windows := range [][2]string{{"1h", "1s"}, {"1s", "1h"}} {
		t.Run("the ensure's is "+windows[0], func(t *testing.T) {
			s := newOneShard(t)
			first := s.store(0, 100, ensureA+"|delay-unique-for="+windows[0])
			s.store(1, 90, "delay-id={one}a|delay-for=2h|delay-unique-for="+windows[1])
			s.passTo(4000)
			s.store(0, 5000, "delay-id={one}a|delay-for=3h|delay-unique-for=1h")
			s.wantStored(map[string]place{"a": first})
		})
	}
}
