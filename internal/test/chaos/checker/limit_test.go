package checker

import "testing"

// crowd is deliveries that are spread over the second from the given time, under a limit of 10 from 5 s to 60 s.
func crowd(from, deliveries int64) func(*story) {
	return func(s *story) {
		s.Limit = Limit{Span{5000, 60_000}, 10}
		for i := range deliveries {
			s.deliver(s.scheduleFor(Limited, 1), from+i*second/deliveries)
		}
	}
}

func TestLimit(t *testing.T) {
	over := verdict{OverLimit: 1}
	try(t, map[string]trial{
		"a fifth more":             {then(crowd(10_500, 12), crowd(11_500, 12)), nil},
		"and one more":             {crowd(10_500, 13), over},
		"before it applies":        {crowd(5000, 13), nil},
		"as it is lifted":          {crowd(59_500, 13), nil},
		"after a Kafka fault":      {then(crowd(10_500, 30), hindered(KafkaFault, 8000, 10_000)), nil},
		"after a freeze":           {then(crowd(10_500, 30), hindered(Freeze, 8000, 10_000)), nil},
		"long after a freeze":      {then(crowd(20_000, 13), hindered(Freeze, 8000, 10_000)), over},
		"as Redis is lost":         {then(crowd(10_500, 20), func(s *story) { s.fault(RedisLoss, 10_400, 10_410) }), nil},
		"in the rebuild":           {then(crowd(12_000, 13), func(s *story) { s.fault(RedisLoss, 10_400, 10_410) }), over},
		"after a crash":            {then(crowd(10_500, 13), func(s *story) { s.fault(Crash, 10_400, 10_410) }), over},
		"what a stall held":        {then(crowd(10_500, 15), stalled(10_200, 10_500)), nil},
		"more than the stall held": {then(crowd(10_500, 16), stalled(10_200, 10_500)), over},
	})
}

func TestReportCountsSecondsThatReachedTheLimit(t *testing.T) {
	var s story
	then(crowd(10_000, 10), crowd(20_000, 8), crowd(30_000, 15), hindered(Freeze, 29_000, 29_900))(&s)
	if want, got := (LimitUse{Rate: 10, Reached: 1, Peak: 10, PeakInFaults: 15, Faults: 1}), Check(s.History).Limit; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
