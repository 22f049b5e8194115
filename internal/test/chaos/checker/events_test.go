package checker

import "testing"

// say appends an event about an occurrence of r.
func (s *story) say(kind EventKind, at int64, r Request, run int, due int64) *Event {
	s.HasEvents = true
	s.Events = append(s.Events, Event{
		Position: Position{Offset: int64(len(s.Events))}, Written: at, Key: r.ID, Kind: kind, ID: r.ID,
		Source: r.Position, Cause: Nowhere, Record: Nowhere, Target: r.Target, Due: due, Run: run, Requested: r.Timestamp,
	})
	return &s.Events[len(s.Events)-1]
}

func (s *story) receipt(r Request, o *Output, at int64) *Event {
	e := s.say(Delivered, at, r, o.Run, o.Due)
	if e.Record, e.RecordTarget = o.Position, o.Target; o.ErrorCode != "" {
		e.Kind, e.InDeadLetters, e.Code = DeadLettered, true, o.ErrorCode
	}
	return e
}

// stop says what the cause did to the first occurrence of r.
func (s *story) stop(kind EventKind, at int64, r, cause Request) *Event {
	e := s.say(kind, at, r, 1, r.Until)
	e.Cause = cause.Position
	return e
}

// answer gives a verdict that names no schedule.
func (s *story) answer(kind EventKind, at int64, cause Request) {
	e := s.say(kind, at, cause, 0, 0)
	e.Source, e.Cause, e.Requested = Nowhere, cause.Position, 0
}

func (s *story) cancelOf(r Request, at int64, partition int32) Request {
	return s.send(at, partition, Request{Action: Cancel, ID: r.ID})
}

func withEvents(s *story)  { s.HasEvents = true }
func exactlyOnce(s *story) { s.ExactlyOnce = true }

func faulted(cause Cause, start, end int64) func(*story) {
	return func(s *story) {
		s.fault(cause, start, end)
		s.Faults[len(s.Faults)-1].Kills = cause == Crash
	}
}

func filled(start, end int64) func(*story) {
	return func(s *story) {
		s.fault(Harmless, start, end)
		s.Faults[len(s.Faults)-1].Full = true
	}
}

func TestAnEventNamesItsRecord(t *testing.T) {
	altered := func(alter func(*Event)) func(*story) {
		return func(s *story) {
			r := s.send(0, 0, Request{ID: "a", Timing: Timing{Until: 5000, Every: 1000, Times: 2}})
			s.receipt(r, s.write(r, 1, 5000, 5000), 5010)
			alter(s.receipt(r, s.write(r, 2, 6000, 6000), 6010))
		}
	}
	untrue := verdict{FalseEvent: 1, MissingEvent: 1}
	try(t, map[string]trial{
		"true":                   {altered(func(*Event) {}), nil},
		"no such record":         {altered(func(e *Event) { e.Record.Offset++ }), untrue},
		"another run's record":   {altered(func(e *Event) { e.Record.Offset-- }), untrue},
		"another topic":          {altered(func(e *Event) { e.RecordTarget++ }), untrue},
		"said to be a letter":    {altered(func(e *Event) { e.Kind = DeadLettered }), untrue},
		"another source":         {altered(func(e *Event) { e.Source.Offset++ }), untrue},
		"another due time":       {altered(func(e *Event) { e.Due++ }), untrue},
		"another time of asking": {altered(func(e *Event) { e.Requested++ }), untrue},
		"another key":            {altered(func(e *Event) { e.Key = "b" }), untrue},
		"another partition":      {altered(func(e *Event) { e.Partition++ }), untrue},
		"before the record":      {altered(func(e *Event) { e.Written = 5999 }), untrue},
		"an unknown kind":        {altered(func(e *Event) { e.Kind = "postponed" }), untrue},
		"a letter": {func(s *story) {
			r := s.send(0, 0, refused)
			s.deadLetter(r, "bad-value")
			s.receipt(r, &s.Outputs[0], 10)
		}, nil},
		"a letter with another code": {func(s *story) {
			r := s.send(0, 0, refused)
			s.deadLetter(r, "bad-value")
			s.receipt(r, &s.Outputs[0], 10).Code = "expired"
		}, untrue},
	})
}

func TestEachDeliveryHasOneEvent(t *testing.T) {
	// It is delivered at 20 s, and has an event at each of the given times.
	told := func(id string, times ...int64) func(*story) {
		return then(withEvents, func(s *story) {
			r := s.schedule(0, 0, id, 20_000)
			o := s.deliver(r, 20_000)
			for _, at := range times {
				s.receipt(r, o, at)
			}
		})
	}
	again := func(s *story) { s.receipt(s.Requests[0], s.deliver(s.Requests[0], 22_000), 22_010) }
	cancelled := func(s *story) { s.answer(Uncertain, 22_000, s.cancelOf(s.Requests[0], 21_000, 0)) }
	doubted := func(s *story) { s.stop(Uncertain, 22_000, s.Requests[0], s.cancelOf(s.Requests[0], 21_000, 0)) }
	dropped := func(at int64) func(*story) { return func(s *story) { s.Drops = []int64{at} } }
	crash, missing, twice := faulted(Crash, 20_100, 20_200), verdict{MissingEvent: 1}, verdict{RepeatedEvent: 1}
	try(t, map[string]trial{
		"one":                                  {told("a", 20_010), nil},
		"none":                                 {told("a"), missing},
		"none, with no id":                     {told(""), nil},
		"none, in a crash":                     {then(told("a"), crash), missing},
		"only its duplicate has one":           {then(told("a"), crash, again), nil},
		"cancelled after the crash":            {then(told("a"), crash, cancelled), nil},
		"the same, under exactly-once":         {then(told("a"), crash, cancelled, exactlyOnce), missing},
		"cancelled after a loss":               {then(told("a"), faulted(RedisLoss, 20_100, 20_200), cancelled), missing},
		"said to be uncertain after a loss":    {then(told("a"), faulted(RedisLoss, 20_100, 20_200), doubted), nil},
		"cancelled after a takeover":           {then(told("a"), faulted(Expulsion, 20_100, 20_200), cancelled), missing},
		"uncertain after a takeover":           {then(told("a"), faulted(Expulsion, 20_100, 20_200), doubted), nil},
		"dropped":                              {then(told("a"), dropped(50_000), exactlyOnce), nil},
		"others were dropped long before":      {then(told("a"), dropped(10_000)), missing},
		"the topic failed":                     {then(told("a"), hindered(KafkaFault, 19_000, 20_050)), missing},
		"the topic failed, and a crash came":   {then(told("a"), hindered(KafkaFault, 19_000, 20_050), crash), nil},
		"it had failed long before that crash": {then(told("a"), hindered(KafkaFault, 1000, 2000), crash), missing},
		"two":                                  {told("a", 20_010, 22_000), twice},
		"two, around a crash":                  {then(told("a", 20_010, 22_000), crash), nil},
		"two, under exactly-once":              {then(told("a", 20_010, 22_000), crash, exactlyOnce), twice},
		"two, around a restart":                {then(told("a", 20_010, 22_000), faulted(Harmless, 20_100, 20_200)), twice},
		"an old one is repeated":               {then(told("a", 20_010, 31_000), faulted(RedisLoss, 30_000, 30_100)), twice},
	})
}

func TestWhatIsSaidToBeStoppedNeverArrives(t *testing.T) {
	// A loop is due at 5, 6 and 7 s. Its cancel comes too late to be sure of the second run.
	loop := func(stoppedAt int, runs ...int) func(*story) {
		return func(s *story) {
			r := s.send(0, 0, Request{ID: "a", Timing: Timing{Until: 5000, Every: 1000, Times: 3}})
			for _, run := range runs {
				due := 4000 + 1000*int64(run)
				s.receipt(r, s.write(r, run, due, due), due)
			}
			s.say(Cancelled, 6600, r, stoppedAt, 4000+1000*int64(stoppedAt)).Cause = s.cancelOf(r, 6500, 0).Position
		}
	}
	replaced := func(kind EventKind, at int64, delivered bool) func(*story) {
		return func(s *story) {
			old, other := s.schedule(4000, 0, "a", 5000), s.schedule(at, 1, "a", 9000)
			s.receipt(other, s.deliver(other, 9000), 9000)
			if s.stop(kind, 5000, old, other); delivered {
				s.receipt(old, s.deliver(old, 5100), 5100)
			}
		}
	}
	try(t, map[string]trial{
		"the rest of a loop":       {loop(3, 1, 2), nil},
		"a run that had arrived":   {loop(2, 1, 2), verdict{FalseStop: 1}},
		"a run that arrives":       {loop(3, 1, 2, 3), verdict{FalseStop: 1}},
		"a run that it never had":  {loop(4, 1, 2, 3), verdict{FalseEvent: 1, MissingEvent: 1}},
		"replaced":                 {replaced(Replaced, 4900, false), nil},
		"replaced, and it arrives": {replaced(Replaced, 4900, true), verdict{FalseStop: 1}},
		"a fault is no excuse":     {then(replaced(Replaced, 4900, true), faulted(Crash, 4950, 5050)), verdict{FalseStop: 1}},
		"uncertain allows either":  {then(replaced(Uncertain, 4900, true), faulted(Crash, 4950, 5050)), nil},
		"cancelled by a schedule":  {replaced(Cancelled, 4900, true), verdict{FalseEvent: 1}},
		"by an older request":      {replaced(Replaced, 3000, true), verdict{FalseEvent: 1, Uncancelled: 1}},
	})
}

func TestEachCancelHasOneVerdict(t *testing.T) {
	// The schedule is due at 25 s, and is cancelled at 20 s. The verdicts are a second apart.
	stopped := func(partition int32, kinds ...EventKind) func(*story) {
		return then(withEvents, func(s *story) {
			r := s.schedule(19_990, 0, "a", 25_000)
			cancel := s.cancelOf(r, 20_000, partition)
			for i, kind := range kinds {
				if at := 20_100 + 1000*int64(i); kind == NotPending {
					s.answer(kind, at, cancel)
				} else {
					s.stop(kind, at, r, cancel)
				}
			}
		})
	}
	// It goes as its cancel comes, which also outranks a schedule that is yet to be read.
	overtaken := func(due int64) func(*story) {
		return func(s *story) {
			r := s.schedule(0, 0, "a", due)
			s.receipt(r, s.deliver(r, due), due)
			stopped(1, Replaced, NotPending)(s)
		}
	}
	loss, earlyLoss := faulted(RedisLoss, 20_500, 20_600), faulted(RedisLoss, 16_400, 16_500)
	silenced := func(since int64) func(*story) {
		return func(s *story) {
			s.fault(Harmless, 19_000, 21_000)
			s.Faults[0].Silences, s.Faults[0].Since = true, since
		}
	}
	ofKeys := func(s *story) { s.Faults[0].Piecemeal = true }
	try(t, map[string]trial{
		"twice, well after a flush":         {then(stopped(0, Cancelled, Cancelled), earlyLoss), verdict{RepeatedEvent: 1}},
		"twice, as lost keys are rebuilt":   {then(stopped(0, Cancelled, Cancelled), earlyLoss, ofKeys), nil},
		"cancelled":                         {stopped(0, Cancelled), nil},
		"none":                              {stopped(0), verdict{MissingEvent: 2}},
		"none, in a fault":                  {then(stopped(0), loss, filled(19_000, 21_000)), verdict{MissingEvent: 2}},
		"twice":                             {stopped(0, Cancelled, Cancelled), verdict{RepeatedEvent: 1}},
		"twice, around a loss":              {then(stopped(0, Cancelled, Cancelled), loss), nil},
		"twice, under exactly-once":         {then(stopped(0, Cancelled, Cancelled), loss, exactlyOnce), verdict{RepeatedEvent: 1}},
		"both, even around a loss":          {then(stopped(0, Cancelled, NotPending), loss), verdict{TwoVerdicts: 1}},
		"not-pending, though it was":        {then(stopped(0, NotPending), loss), verdict{FalseNotPending: 1}},
		"uncertain":                         {stopped(0, Uncertain), verdict{NeedlessDoubt: 1}},
		"uncertain as well, after a loss":   {then(stopped(0, Cancelled, Uncertain), loss, exactlyOnce), nil},
		"uncertain, in a full Redis":        {then(stopped(0, Uncertain), filled(19_000, 21_000)), nil},
		"uncertain, before the loss":        {then(stopped(0, Uncertain), loss), verdict{NeedlessDoubt: 1}},
		"uncertain, long after a crash":     {then(stopped(0, Uncertain), faulted(Crash, 1000, 2000)), verdict{NeedlessDoubt: 1}},
		"uncertain, in a restart":           {then(stopped(0, Uncertain), faulted(Harmless, 19_000, 21_000)), verdict{NeedlessDoubt: 1}},
		"uncertain, as Redis restarts":      {then(stopped(0, Uncertain), silenced(19_000)), verdict{NeedlessDoubt: 1}},
		"the same, after another fault":     {then(stopped(0, Uncertain), silenced(18_900)), nil},
		"its schedule is read much later":   {stopped(1, NotPending, Replaced), nil},
		"the same, on its own partition":    {stopped(0, NotPending, Replaced), verdict{FalseNotPending: 1}},
		"its schedule is read at once":      {stopped(1, Replaced, NotPending), verdict{FalseNotPending: 1}},
		"it met one that was on its way":    {overtaken(20_000), nil},
		"it met one that had gone long ago": {overtaken(10_000), verdict{FalseNotPending: 1}},
		"too late": {func(s *story) {
			r := s.schedule(0, 0, "a", 5000)
			s.receipt(r, s.deliver(r, 5000), 5000)
			s.answer(NotPending, 7000, s.cancelOf(r, 5500, 0))
		}, nil},
	})
}

func TestAReplacedScheduleHasOneEvent(t *testing.T) {
	// Two replacements come, at 20 s and just after. The first schedule is said to be replaced by those that are listed.
	replacedBy := func(partition int32, causes ...int) func(*story) {
		return func(s *story) {
			r := s.schedule(0, 0, "a", 25_000)
			later := []Request{s.schedule(20_000, partition, "a", 26_000), s.schedule(20_001, 0, "a", 27_000)}
			s.stop(Replaced, 20_100, later[0], later[1])
			s.receipt(later[1], s.deliver(later[1], 27_000), 27_000)
			for i, cause := range causes {
				s.stop(Replaced, 20_100+1000*int64(i), r, later[cause])
			}
		}
	}
	loss := faulted(RedisLoss, 20_500, 20_600)
	unsure := func(s *story) { s.answer(Uncertain, 21_000, s.Requests[1]) }
	try(t, map[string]trial{
		"one":                             {replacedBy(1, 0), nil},
		"none":                            {replacedBy(1), verdict{MissingEvent: 1}},
		"none, after a loss":              {then(replacedBy(1), loss), verdict{MissingEvent: 1}},
		"its replacement is uncertain":    {then(replacedBy(1), loss, unsure), nil},
		"none, in a full Redis":           {then(replacedBy(1), filled(19_000, 21_000)), nil},
		"none, long before Redis is full": {then(replacedBy(1), filled(23_000, 24_000)), verdict{MissingEvent: 1}},
		"two":                             {replacedBy(1, 0, 1), verdict{RepeatedEvent: 1}},
		"two, read in another order":      {then(replacedBy(1, 0, 1), loss, exactlyOnce), nil},
		"two, though all are in order":    {then(replacedBy(0, 0, 1), loss), verdict{RepeatedEvent: 1}},
	})
}

func TestARunThatALoopSkipsAfterALossOfRedisNeedsNoEvent(t *testing.T) {
	// The second run has no event. After the fault, the first goes again and stands for it.
	wentBack := func(cause Cause) func(*story) {
		return func(s *story) {
			r := s.send(0, 0, Request{ID: "a", Timing: Timing{Until: 20_000, Every: 500, Times: 2, MissedOnce: true}})
			s.receipt(r, s.write(r, 1, 20_000, 20_000), 20_010)
			s.write(r, 2, 20_500, 20_500)
			again := s.write(r, 1, 20_000, 21_000)
			again.Last = true
			s.receipt(r, again, 21_010)
			s.fault(cause, 20_500, 20_600)
		}
	}
	try(t, map[string]trial{
		"a loss":  {wentBack(RedisLoss), nil},
		"a crash": {wentBack(Crash), verdict{MissingEvent: 1}},
	})
}
