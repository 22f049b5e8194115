package checker

import "testing"

func TestDuplicatesOfATargetThatLags(t *testing.T) {
	// The fault is at 40 s, and the recovery at 45 s.
	repeated := func(cause Cause, target Target, first, again int64, caughtUp ...int64) func(*story) {
		return func(s *story) {
			r := s.scheduleFor(target, first)
			s.deliver(r, first)
			s.deliver(r, again)
			s.fault(cause, 40_000, 40_000)
			s.CaughtUp[target] = caughtUp
		}
	}
	unfinished := func(target Target, due, written int64) func(*story) {
		return func(s *story) { s.deliver(s.scheduleFor(target, due), written) }
	}
	cancelled := func(s *story) { s.cancel(39_000, 0, s.scheduleFor(Failing, 20_000).ID) }
	old, untraced := repeated(RedisLoss, Failing, 21_000, 44_000), verdict{UntracedDuplicate: 1}
	try(t, map[string]trial{
		"back to its oldest unfinished":   {then(old, unfinished(Failing, 20_000, 44_000)), nil},
		"which was later cancelled":       {then(old, cancelled), nil},
		"further back":                    {then(old, unfinished(Failing, 30_000, 44_000)), untraced},
		"it had caught up":                {then(old, unfinished(Failing, 20_000, 30_000)), untraced},
		"for another target's backlog":    {then(old, unfinished(Paused, 20_000, 44_000)), untraced},
		"the main target never":           {then(repeated(RedisLoss, Main, 21_000, 44_000), unfinished(Main, 20_000, 44_000)), untraced},
		"nor after a crash":               {then(repeated(Crash, Failing, 21_000, 44_000), unfinished(Failing, 20_000, 44_000)), untraced},
		"repeated once it is resumed":     {repeated(Crash, Paused, 39_990, 60_000, 30_000, 61_000), nil},
		"repeated after it had caught up": {repeated(Crash, Paused, 39_990, 60_000, 50_000), untraced},
		"it only seemed so in an empty Redis": {then(repeated(Crash, Paused, 39_990, 60_000, 50_000), func(s *story) {
			s.fault(RedisLoss, 49_900, 49_950)
		}), nil},
	})
}

func TestADuplicateWhoseRetryWasRefused(t *testing.T) {
	repeated := func(outage Span) func(*story) {
		return func(s *story) {
			r := s.scheduleFor(Failing, 20_000)
			s.deliver(r, 20_000)
			s.deliver(r, outage.To+50)
			s.Outages = append(s.Outages, outage)
		}
	}
	lost, untraced := hindered(KafkaFault, 19_990, 20_300), verdict{UntracedDuplicate: 1}
	try(t, map[string]trial{
		"forbidden during the fault": {then(repeated(Span{20_100, 24_000}), lost), nil},
		"under exactly-once":         {then(repeated(Span{20_100, 24_000}), lost, exactlyOnce), untraced},
		"with no fault":              {repeated(Span{20_100, 24_000}), untraced},
		"forbidden long after it":    {then(repeated(Span{40_000, 44_000}), lost), untraced},
	})
}
