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
	repeated := func(first, second int64, outage Span) func(*story) {
		return func(s *story) {
			r := s.scheduleFor(Failing, first)
			s.deliver(r, first)
			s.deliver(r, second)
			s.Outages = append(s.Outages, outage)
		}
	}
	twoLetters := func(s *story) {
		r := s.send(0, 0, Request{Target: Failing, Timing: Timing{Until: 20_100, ExpireAfter: 100}})
		s.expire(r, 1, 20_100, 20_250, "it could not go")
		s.expire(r, 1, 20_100, 20_600, "it could not go")
		s.Outages = append(s.Outages, Span{20_100, 24_000})
	}
	outage, lost, untraced := Span{20_100, 24_000}, hindered(KafkaFault, 19_990, 20_300), verdict{UntracedDuplicate: 1}
	try(t, map[string]trial{
		"forbidden during the fault":    {then(repeated(20_000, 24_050, outage), lost), nil},
		"under exactly-once":            {then(repeated(20_000, 24_050, outage), lost, exactlyOnce), untraced},
		"with no fault":                 {repeated(20_000, 24_050, outage), untraced},
		"forbidden after it":            {then(repeated(20_000, 28_000, Span{24_500, 27_900}), lost), untraced},
		"acknowledged before the fault": {then(repeated(17_100, 24_050, outage), lost), untraced},
		"repeated while forbidden":      {then(repeated(20_000, 22_000, outage), lost), untraced},
		"both after the outage":         {then(repeated(25_000, 25_100, outage), hindered(KafkaFault, 20_000, 26_000)), untraced},
		"a letter":                      {then(twoLetters, lost), untraced},
	})
}
