package checker

import "testing"

func (s *story) expire(r Request, run int, due, at int64, reason string) *Output {
	o := s.write(r, run, due, at)
	o.ErrorCode, o.Reason, o.Last = "expired", reason, false
	return o
}

func TestExpiry(t *testing.T) {
	const sure, hidden = "it could not go", "1s has passed, and a fault hides whether it had gone to there"
	// It is due at 5 s and expires at 6 s. A time of 0 leaves that output out.
	outcome := func(delivered, lettered int64, reason string) func(*story) {
		return func(s *story) {
			r := s.send(0, 0, Request{Timing: Timing{Until: 5000, ExpireAfter: 1000}})
			if delivered > 0 {
				s.deliver(r, delivered)
			}
			if lettered > 0 {
				s.expire(r, 1, 5000, lettered, reason)
			}
		}
	}
	crash := func(s *story) { s.fault(Crash, 5100, 5200) }
	stale := verdict{Stale: 1}
	try(t, map[string]trial{
		"delivered":                      {outcome(6000, 0, ""), nil},
		"expired":                        {outcome(0, 6000, sure), nil},
		"neither":                        {outcome(0, 0, ""), verdict{Lost: 1}},
		"expired too soon":               {outcome(0, 5999, sure), verdict{ExpiredEarly: 1}},
		"appended just after":            {outcome(7000, 0, ""), nil},
		"delivered long after":           {outcome(7001, 0, ""), stale},
		"held by a Kafka fault":          {then(outcome(9000, 0, ""), hindered(KafkaFault, 5000, 8900)), nil},
		"held by a freeze":               {then(outcome(9000, 0, ""), hindered(Freeze, 5000, 8900)), nil},
		"held by a stall":                {then(outcome(9000, 0, ""), stalled(5500, 8900)), nil},
		"a freeze that came later":       {then(outcome(9000, 0, ""), hindered(Freeze, 8000, 8900)), stale},
		"late for a crash":               {then(outcome(9000, 0, ""), crash), stale},
		"both, and the letter says so":   {then(outcome(5000, 9000, hidden), crash), nil},
		"both, and the letter denies it": {then(outcome(5000, 9000, sure), crash), verdict{FalseLetter: 1}},
		"both, with no fault":            {outcome(5000, 9000, hidden), verdict{UntracedDuplicate: 1}},
		"it has no expiry": {func(s *story) {
			s.expire(s.schedule(0, 0, "a", 5000), 1, 5000, 9000, sure)
		}, verdict{Malformed: 1, Lost: 1}},
		"it counts from a later request": {func(s *story) {
			s.expire(s.send(8000, 0, Request{Timing: Timing{Until: 5000, ExpireAfter: 1000}}), 1, 5000, 8999, sure)
		}, verdict{ExpiredEarly: 1}},
		"it counts from the fire time": {func(s *story) {
			s.expire(s.send(0, 0, Request{Timing: Timing{Until: 5000, Jitter: 500, ExpireAfter: 1000}}), 1, 5000, 6399, sure).Fire = 5400
		}, verdict{ExpiredEarly: 1}},
		"a letter has no place in the order": {func(s *story) {
			s.deliver(s.schedule(0, 0, "", 5500), 5500)
			outcome(0, 6000, sure)(s)
		}, nil},
	})
}

func TestALoopGoesOnAtItsFirstRunThatHasNotExpired(t *testing.T) {
	// Runs are due at 5, 6 and 7 s. The first expires, and the third is delivered.
	lettered := func(at int64) func(*story) {
		return func(s *story) {
			r := s.send(0, 0, Request{Timing: Timing{Until: 5000, Every: 1000, Times: 3, ExpireAfter: 500}})
			s.expire(r, 1, 5000, at, "")
			s.write(r, 3, 7000, 7000)
		}
	}
	try(t, map[string]trial{
		"the second had expired": {lettered(6500), nil},
		"the second had not":     {lettered(6499), verdict{Lost: 1}},
	})
}

func TestALoopIsInOrderAgainOnceItHasGoneOnFromAnExpiredRun(t *testing.T) {
	// Runs are due each second from 5 s, and the first expires. Another message is due after the third.
	overtaken := func(run int) func(*story) {
		return func(s *story) {
			loop := s.send(0, 0, Request{Timing: Timing{Until: 5000, Every: 1000, Times: 3, ExpireAfter: 2500}})
			other := s.schedule(0, 0, "", 7200)
			s.expire(loop, 1, 5000, 7600, "")
			for next := 2; next <= 3; next++ {
				if next == run {
					s.deliver(other, 7700)
				}
				s.write(loop, next, int64(4000+1000*next), 7700)
			}
		}
	}
	try(t, map[string]trial{
		"before it goes on": {overtaken(2), nil},
		"afterwards":        {overtaken(3), verdict{OutOfOrder: 1}},
	})
}
