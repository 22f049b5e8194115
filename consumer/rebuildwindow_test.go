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
			ensure := func(at int64, uniqueFor string) place {
				return s.store(0, at, fmt.Sprint("delay-action=ensure|delay-id={one}a|delay-unique-for=", uniqueFor, "|delay-until=", sentAt+100_000+at))
			}
			// What a window keeps for one snapshot is of no use to the next.
			_, unpin := s.pin(oneShard)
			ensure(0, "1s")
			ensure(1000, "9s")
			unpin()

			taken, unpin := s.pin(oneShard)
			early := s.scan(oneShard)
			ensure(2000, "1h") // ignored, or it would shut out the next two
			ensure(10_000, "1s")
			last := ensure(12_000, "1s")
			if taken.records = early; slowScan {
				for i, late := range s.scan(oneShard) {
					if late.ID != "{one}a" {
						taken.records[i] = late
					}
				}
			}
			if unpin(); slowScan {
				s.flush()
			}

			s.rebuild(oneShard, taken)
			s.read(3, 0)
			s.wantStored(map[string]place{"a": last})
			afterTheWindow := ensure(13_000, "1s")
			s.wantStored(map[string]place{"a": afterTheWindow})
		})
	}
}
