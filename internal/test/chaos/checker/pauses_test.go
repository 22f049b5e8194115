package checker

import "testing"

func paused(s *story) { s.Pauses = []Span{{10_000, 20_000}} }

func TestPauses(t *testing.T) {
	written := func(target Target, due, at int64) func(*story) {
		return then(paused, func(s *story) { s.deliver(s.scheduleFor(target, due), at) })
	}
	underWay, dueLater := written(Paused, 10_500, 13_000), written(Paused, 12_000, 13_000)
	unpaused := verdict{Unpaused: 1}
	try(t, map[string]trial{
		"in its first second":           {written(Paused, 10_500, 10_999), nil},
		"after its first second":        {written(Paused, 10_500, 11_000), unpaused},
		"just before the resume":        {written(Paused, 10_500, 19_999), unpaused},
		"once the resume is sent":       {written(Paused, 10_500, 20_000), nil},
		"another target":                {written(Main, 12_000, 12_000), nil},
		"never delivered":               {then(paused, func(s *story) { s.scheduleFor(Paused, 12_000) }), verdict{Lost: 1}},
		"under way in a Kafka fault":    {then(underWay, hindered(KafkaFault, 10_400, 12_900)), nil},
		"not yet due in a Kafka fault":  {then(dueLater, hindered(KafkaFault, 10_400, 12_900)), unpaused},
		"a Kafka fault that came later": {then(underWay, hindered(KafkaFault, 11_500, 12_900)), unpaused},
		"an instance that slept":        {then(dueLater, hindered(Freeze, 9000, 12_900)), nil},
		"one that woke long before":     {then(dueLater, hindered(Freeze, 9000, 9500)), unpaused},
		"any other fault":               {then(underWay, func(s *story) { s.fault(RedisLoss, 10_400, 12_900) }), unpaused},
		"the machine stood still":       {then(underWay, stalled(10_100, 12_500)), nil},
		"but not for so long":           {then(underWay, stalled(10_100, 11_500)), unpaused},
	})
}

// cancelledInPause is overdue from 12 s on.
func cancelledInPause(at int64, delivered bool) func(*story) {
	return then(paused, func(s *story) {
		r := s.scheduleFor(Paused, 12_000)
		if s.cancel(at, 1, r.ID); delivered {
			s.deliver(r, 20_100)
		}
	})
}

func TestCancelsInAPause(t *testing.T) {
	try(t, map[string]trial{
		"it won":                    {cancelledInPause(19_000, false), nil},
		"it lost":                   {cancelledInPause(19_000, true), verdict{Uncancelled: 1}},
		"too close to the resume":   {cancelledInPause(19_001, true), nil},
		"timely anyway, so once":    {cancelledInPause(10_500, true), verdict{Uncancelled: 1}},
		"held up through the pause": {then(cancelledInPause(19_000, true), hindered(Freeze, 10_000, 20_000)), nil},
	})
}

func TestReportCountsWhatPausesHeld(t *testing.T) {
	var s story
	cancelledInPause(15_000, false)(&s)
	s.Pauses = append(s.Pauses, Span{30_000, 35_000}) // it meets no traffic
	s.deliver(s.scheduleFor(Main, 13_000), 13_000)
	s.deliver(s.scheduleFor(Paused, 13_000), 20_000)
	s.fault(RedisLoss, 12_000, 12_100)
	s.fault(RedisLoss, 19_000, 19_100)
	s.fault(Crash, 31_000, 31_100)
	report := Check(s.History)
	if want := (Holds{Count: 1, Held: 1, Faults: 2, RedisLosses: 1}); report.Pauses != want || report.StoppedInPause != 1 {
		t.Errorf("want %+v and one schedule stopped, got:\n%s", want, report)
	}
}
