package checker

import "testing"

func TestDelayedFire(t *testing.T) {
	fired := func(jitter, fire, written int64) func(*story) {
		return func(s *story) {
			s.deliver(s.send(0, 0, Request{Timing: Timing{Until: 5000, Jitter: jitter}}), written).Fire = fire
		}
	}
	malformed := verdict{Malformed: 1, Lost: 1}
	try(t, map[string]trial{
		"at the jitter's end":  {fired(500, 5500, 5500), nil},
		"not moved":            {fired(500, 0, 5000), nil},
		"past the jitter":      {fired(500, 5501, 5501), malformed},
		"before the due time":  {fired(500, 4999, 5000), malformed},
		"with no jitter":       {fired(0, 5001, 5001), malformed},
		"written before it is": {fired(500, 5400, 5399), verdict{Early: 1}},
	})
}

func TestDelayedLast(t *testing.T) {
	// Runs are due at 5 and 6 s. The first is written at the given time, and there is a flag for each that is delivered.
	loop := func(once bool, written int64, last ...bool) func(*story) {
		return func(s *story) {
			r := s.send(0, 0, Request{Timing: Timing{Until: 5000, Every: 1000, Times: 2, MissedOnce: once}})
			for i, flag := range last {
				due := 5000 + 1000*int64(i)
				s.write(r, i+1, due, max(due, written)).Last = flag
			}
		}
	}
	malformed := verdict{Malformed: 1, Lost: 1}
	try(t, map[string]trial{
		"on the last run":               {loop(false, 0, false, true), nil},
		"on none":                       {loop(false, 0, false, false), malformed},
		"on an earlier run":             {loop(false, 7000, true, true), malformed},
		"on a run that skips the rest":  {loop(true, 7000, true), nil},
		"on a run that has missed none": {loop(true, 5999, true, true), malformed},
		"on a schedule that is no loop": {func(s *story) { s.deliver(s.schedule(0, 0, "a", 5000), 5000).Last = true }, malformed},
	})
}
