package checker

import "testing"

func (s *story) labelled(at int64, partition int32, id string, labels ...string) Request {
	return s.send(at, partition, Request{ID: id, Labels: labels, Timing: Timing{Until: 5000}})
}

func (s *story) cancelAll(at int64, partition int32, label string) Request {
	return s.send(at, partition, Request{Action: CancelAll, Labels: []string{label}})
}

func TestACancelAllStopsEarlierSchedulesWithItsLabel(t *testing.T) {
	swept := func(id string, at int64, partition int32, label string, delivered bool) func(*story) {
		return func(s *story) {
			r := s.labelled(1000, 0, id, "x", "y")
			if s.cancelAll(at, partition, label); delivered {
				s.deliver(r, 5000)
			}
		}
	}
	try(t, map[string]trial{
		"stopped":                      {swept("a", 2000, 0, "y", false), nil},
		"not stopped":                  {swept("a", 2000, 0, "y", true), verdict{Uncancelled: 1}},
		"with no id":                   {swept("", 2000, 1, "x", true), verdict{Uncancelled: 1}},
		"another label":                {swept("a", 2000, 0, "z", false), verdict{Lost: 1}},
		"too late, and it lost":        {swept("a", 4001, 0, "x", true), nil},
		"it wins a tie":                {swept("a", 1000, 1, "x", true), verdict{Uncancelled: 1}},
		"an older one does nothing":    {swept("", 999, 1, "x", false), verdict{Lost: 1}},
		"a replacement has no label":   {then(swept("a", 2000, 0, "x", false), func(s *story) { s.labelled(1500, 1, "a") }), verdict{Lost: 1}},
		"it stops the winner of a tie": {then(swept("a", 2000, 0, "x", false), func(s *story) { s.labelled(1000, 1, "a") }), nil},
	})
}

func TestACancelAllHasAnEventForEachSchedule(t *testing.T) {
	// It stops a schedule with an id and one without. So many of them have an event.
	told := func(label string, events int) func(*story) {
		return then(withEvents, func(s *story) {
			stopped := []Request{s.labelled(0, 0, "a", "x"), s.labelled(0, 0, "", "x")}
			causes := map[string]Request{"x": s.cancelAll(1000, 0, "x"), "y": s.cancelAll(1000, 0, "y")}
			for i := range events {
				if e := s.stop(Cancelled, 1100, stopped[i%2], causes[label]); e.ID == "" {
					e.ID, e.Key = "opaque", "opaque"
				}
			}
		})
	}
	try(t, map[string]trial{
		"each has one":            {told("x", 2), nil},
		"one has none":            {told("x", 1), verdict{MissingEvent: 1}},
		"none, in a full Redis":   {then(told("x", 0), filled(500, 2000)), nil},
		"one has two":             {told("x", 3), verdict{RepeatedEvent: 1}},
		"another label's request": {told("y", 2), verdict{FalseEvent: 2, MissingEvent: 2}},
		"a label asks for a delivery's event": {then(withEvents, func(s *story) {
			s.deliver(s.labelled(0, 0, "", "x"), 5000)
		}), verdict{MissingEvent: 1}},
	})
}
