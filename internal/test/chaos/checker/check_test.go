package checker

import (
	"go/build"
	"maps"
	"strconv"
	"strings"
	"testing"
)

// story builds a history. A request is acknowledged in the millisecond of its timestamp.
type story struct{ History }

func (s *story) send(at int64, partition int32, r Request) Request {
	r.Position, r.Sent, r.Timestamp, r.Acked = Position{partition, int64(len(s.Requests))}, at, at, at
	s.Requests = append(s.Requests, r)
	return r
}

func (s *story) schedule(at int64, partition int32, id string, due int64) Request {
	return s.send(at, partition, Request{ID: id, Timing: Timing{Until: due}})
}

func (s *story) cancel(at int64, partition int32, id string) {
	s.send(at, partition, Request{Action: Cancel, ID: id})
}

// write appends an output whose due time is given, and not worked out by the code under test.
func (s *story) write(r Request, run int, due, at int64) *Output {
	o := Output{Position: Position{Offset: int64(len(s.Outputs))}, Written: at, Source: r.Position, ID: r.ID, Due: due, Run: run}
	o.Target, o.Last = r.Target, run == r.Times
	if o.ID == "" {
		o.ID = "opaque"
	}
	s.Outputs = append(s.Outputs, o)
	return &s.Outputs[len(s.Outputs)-1]
}

func (s *story) deliver(r Request, at int64) *Output { return s.write(r, 1, r.Until, at) }

func (s *story) deadLetter(r Request, code string) {
	s.Outputs = append(s.Outputs, Output{Written: r.Timestamp + 5, Source: r.Position, ErrorCode: code})
}

// fault is a burst of one, from which recovery takes 5 s.
func (s *story) fault(cause Cause, start, end int64) {
	s.Faults = append(s.Faults, Fault{Kind: "fault", Cause: cause, Since: start, Start: start, End: end, Recovered: end + 5000})
}

func (s *story) hinder(how Hindrance, start, end int64) {
	s.fault(Harmless, start, end)
	s.Faults[len(s.Faults)-1].Hindrance = how
}

// stall is a request that takes long to be acknowledged.
func (s *story) stall(from, to int64) {
	s.cancel(to, 0, "nothing")
	s.Requests[len(s.Requests)-1].Sent = from
}

func (s *story) scheduleFor(target Target, due int64) Request {
	return s.send(0, 0, Request{ID: "id" + strconv.Itoa(len(s.Requests)), Target: target, Timing: Timing{Until: due}})
}

// then tells one story after another.
func then(tellers ...func(*story)) func(*story) {
	return func(s *story) {
		for _, tell := range tellers {
			tell(s)
		}
	}
}

func hindered(how Hindrance, start, end int64) func(*story) {
	return func(s *story) { s.hinder(how, start, end) }
}

func stalled(from, to int64) func(*story) { return func(s *story) { s.stall(from, to) } }

type verdict = map[Violation]int

type trial struct {
	tell func(*story)
	want verdict
}

func try(t *testing.T, trials map[string]trial) {
	t.Helper()
	for name, trial := range trials {
		t.Run(name, func(t *testing.T) {
			var s story
			trial.tell(&s)
			if report := Check(s.History); !maps.Equal(report.Violations, trial.want) {
				t.Errorf("want %v, got:\n%s", trial.want, report)
			}
		})
	}
}

func TestSingleRequests(t *testing.T) {
	try(t, map[string]trial{
		"on time":             {func(s *story) { s.deliver(s.schedule(0, 0, "a", 5000), 5000) }, nil},
		"never delivered":     {func(s *story) { s.schedule(0, 0, "a", 5000) }, verdict{Lost: 1}},
		"opaque and lost":     {func(s *story) { s.schedule(0, 0, "", 5000) }, verdict{Lost: 1}},
		"a millisecond early": {func(s *story) { s.deliver(s.schedule(0, 0, "a", 5000), 4999) }, verdict{Early: 1}},
		"a delay counts from the timestamp": {func(s *story) {
			s.write(s.send(700, 0, Request{Timing: Timing{For: 2000}}), 1, 2700, 2699)
		}, verdict{Early: 1}},
		"early, with a due time to match": {func(s *story) {
			s.write(s.schedule(0, 0, "a", 5000), 1, 4000, 4000)
		}, verdict{Malformed: 1, Lost: 1}},
		"changed message": {func(s *story) { s.deliver(s.schedule(0, 0, "a", 5000), 5000).Payload++ }, verdict{Malformed: 1, Lost: 1}},
		"wrong partition": {func(s *story) { s.deliver(s.schedule(0, 0, "a", 5000), 5000).Partition++ }, verdict{Malformed: 1, Lost: 1}},
		"wrong target":    {func(s *story) { s.deliver(s.schedule(0, 0, "a", 5000), 5000).Target++ }, verdict{Malformed: 1, Lost: 1}},
		"wrong id":        {func(s *story) { s.deliver(s.schedule(0, 0, "a", 5000), 5000).ID = "b" }, verdict{Malformed: 1, Lost: 1}},
		"never requested": {func(s *story) { s.deliver(Request{}, 5000) }, verdict{Malformed: 1}},
		"dead-lettered":   {func(s *story) { s.deadLetter(s.send(0, 0, refused), "bad-value") }, nil},
		"no dead letter":  {func(s *story) { s.send(0, 0, refused) }, verdict{Lost: 1}},
		"a good request dead-lettered": {func(s *story) {
			s.deadLetter(s.schedule(0, 0, "a", 5000), "undeliverable")
		}, verdict{Malformed: 1, Lost: 1}},
		"a refused request excuses nothing": {func(s *story) {
			s.schedule(0, 0, "a", 5000)
			s.deadLetter(s.send(10, 0, refused), "bad-value")
		}, verdict{Lost: 1}},
	})
}

var refused = Request{Action: Refused, ID: "a", ErrorCode: "bad-value"}

func TestCancelsAndReplacements(t *testing.T) {
	cancelled := func(at int64, partition int32, delivered bool) func(*story) {
		return func(s *story) {
			r := s.schedule(1000, 0, "a", 5000)
			if s.cancel(at, partition, "a"); delivered {
				s.deliver(r, 9000)
			}
		}
	}
	tie := func(delivered int) func(*story) {
		return func(s *story) {
			for _, r := range []Request{s.schedule(0, 0, "a", 5000), s.schedule(0, 1, "a", 6000)}[:delivered] {
				s.deliver(r, 7000)
			}
		}
	}
	try(t, map[string]trial{
		"stopped":                      {cancelled(2000, 0, false), nil},
		"not stopped":                  {cancelled(2000, 0, true), verdict{Uncancelled: 1}},
		"from another partition":       {cancelled(2000, 1, true), verdict{Uncancelled: 1}},
		"exactly a second ahead":       {cancelled(4000, 0, true), verdict{Uncancelled: 1}},
		"too late, and it lost":        {cancelled(4001, 0, true), nil},
		"too late, and it won":         {cancelled(4001, 0, false), nil},
		"a cancel wins a tie":          {cancelled(1000, 1, true), verdict{Uncancelled: 1}},
		"an older cancel does nothing": {cancelled(999, 1, false), verdict{Lost: 1}},
		"offsets outrank timestamps":   {cancelled(999, 0, true), verdict{Uncancelled: 1}},
		"a tie with no winner":         {tie(0), verdict{Lost: 1}},
		"a tie with one winner":        {tie(1), nil},
		"a tie with two winners":       {tie(2), verdict{Uncancelled: 1}},
		"a cancel wins a tie though it is replaced": {func(s *story) {
			cancelled(1000, 1, true)(s)
			s.schedule(1000, 1, "a", 8000)
		}, verdict{Uncancelled: 1, Lost: 1}},
		"not known to be readable in time": {func(s *story) {
			cancelled(2000, 0, true)(s)
			s.Requests[1].Acked = 4500
		}, nil},
		"the replaced one delivered instead": {func(s *story) {
			s.deliver(s.schedule(0, 0, "a", 5000), 5000)
			s.schedule(10, 1, "a", 8000)
		}, verdict{Uncancelled: 1, Lost: 1}},
		"scheduled again after a cancel, and lost": {func(s *story) {
			cancelled(2000, 1, false)(s)
			s.schedule(2000, 1, "a", 8000)
		}, verdict{Lost: 1}},
	})
}

func TestLoops(t *testing.T) {
	// Runs are due at 5, 6, 7 and 8 s. Each is written when it is due, but not before late.
	loop := func(once bool, late, cancelAt int64, runs ...int) func(*story) {
		return func(s *story) {
			r := s.send(0, 0, Request{ID: "a", Timing: Timing{For: 5000, Every: 1000, Times: 4, MissedOnce: once}})
			for _, run := range runs {
				due := 4000 + 1000*int64(run)
				s.write(r, run, due, max(due, late))
			}
			if cancelAt > 0 {
				s.cancel(cancelAt, 1, "a")
			}
		}
	}
	try(t, map[string]trial{
		"whole":                       {loop(false, 0, 0, 1, 2, 3, 4), nil},
		"ends too soon":               {loop(false, 0, 0, 1, 2), verdict{Lost: 2}},
		"goes on too long":            {loop(false, 0, 0, 1, 2, 3, 4, 5), verdict{Malformed: 1}},
		"runs swapped":                {loop(false, 9000, 0, 1, 3, 2, 4), verdict{OutOfOrder: 1}},
		"cancelled midway":            {loop(false, 0, 6000, 1, 2), nil},
		"outlives its cancel":         {loop(false, 0, 6000, 1, 2, 3, 4), verdict{Uncancelled: 2}},
		"a gap before its cancel":     {loop(false, 0, 7500, 1, 3), verdict{Lost: 1}},
		"skips what it missed":        {loop(true, 7500, 0, 1, 4), nil},
		"skips what it had not":       {loop(true, 6500, 0, 1, 4), verdict{Lost: 1}},
		"skips its overdue first run": {loop(true, 7500, 0, 4), verdict{Lost: 3}},
		"skips, though owed all":      {loop(false, 7500, 0, 1, 4), verdict{Lost: 2}},
		"a gap that its cancel and a rebuild leave": {func(s *story) {
			loop(false, 0, 6001, 1, 3)(s)
			s.fault(RedisLoss, 6500, 6510)
		}, nil},
		"doubling waits": {func(s *story) {
			r := s.send(0, 0, Request{Timing: Timing{For: 50, Every: 100, Times: 4, Doubling: true}})
			for i, due := range []int64{50, 150, 350, 750} {
				s.write(r, i+1, due, due)
			}
		}, nil},
	})
}

func TestDuplicates(t *testing.T) {
	// The fault lasts from 20 to 26 s, and recovery until 31 s.
	copies := func(cause Cause, written ...int64) func(*story) {
		return func(s *story) {
			s.fault(cause, 20_000, 26_000)
			r := s.schedule(0, 0, "a", written[0])
			for _, at := range written {
				s.deliver(r, at)
			}
		}
	}
	untraced := verdict{UntracedDuplicate: 1}
	try(t, map[string]trial{
		"across a crash":                  {copies(Crash, 19_990, 27_000), nil},
		"across a long pause":             {copies(Expulsion, 19_990, 27_000), nil},
		"across a graceful restart":       {copies(Harmless, 19_990, 27_000), untraced},
		"long finished before the crash":  {copies(Crash, 16_000, 27_000), untraced},
		"the last seconds of a Redis":     {copies(RedisLoss, 16_000, 27_000), nil},
		"old work in a rebuild":           {copies(RedisLoss, 14_000, 27_000), untraced},
		"both before the fault":           {copies(Crash, 19_000, 19_500), untraced},
		"both well after the fault":       {copies(RedisLoss, 30_000, 30_500), untraced},
		"not yet due when it froze":       {copies(Expulsion, 25_000, 27_000), untraced},
		"long after the recovery":         {copies(Crash, 19_990, 40_000), untraced},
		"two extra copies from one fault": {copies(Crash, 19_990, 21_000, 27_000), untraced},
		"two extra copies from two": {func(s *story) {
			copies(Crash, 19_990, 27_000, 29_000)(s)
			s.fault(RedisLoss, 28_000, 28_010)
		}, nil},
	})
}

func TestOrder(t *testing.T) {
	// The second request is written first.
	swapped := func(first, second func(*story) Request, causes ...Cause) func(*story) {
		return func(s *story) {
			x, y := first(s), second(s)
			s.deliver(y, 9000)
			s.deliver(x, 9001)
			for _, cause := range causes {
				s.fault(cause, 8000, 8500)
			}
		}
	}
	request := func(at int64, partition int32, id string, due int64) func(*story) Request {
		return func(s *story) Request { return s.schedule(at, partition, id, due) }
	}
	jittered := func(s *story) Request { return s.send(0, 0, Request{Timing: Timing{Until: 5000, Jitter: 4000}}) }
	opaqueFor := func(target Target, due int64) func(*story) Request {
		return func(s *story) Request { return s.send(0, 0, Request{Target: target, Timing: Timing{Until: due}}) }
	}
	disorder := verdict{OutOfOrder: 1}
	fullFrom := func(start int64, tell func(*story)) func(*story) {
		return func(s *story) {
			tell(s)
			s.Faults = []Fault{{Full: true, Since: start, Start: start, End: 9500, Recovered: 9500}}
		}
	}
	onePartition := fullFrom(2000, swapped(request(3000, 0, "", 5000), request(3001, 0, "", 6000)))
	afterALoss := func(s *story) {
		onePartition(s)
		s.Faults = append(s.Faults, Fault{Cause: RedisLoss, Since: 2000, Start: 2000, End: 2000, Recovered: 9500})
	}
	try(t, map[string]trial{
		"read first, though full":   {onePartition, disorder},
		"full in a rebuild":         {afterALoss, nil},
		"in order":                  {swapped(request(0, 0, "", 6000), request(1, 0, "", 5000)), nil},
		"by due time":               {swapped(request(0, 0, "", 5000), request(1, 0, "", 6000)), disorder},
		"kept out by a full Redis":  {fullFrom(2000, swapped(request(3000, 1, "{t}a", 5000), request(0, 0, "{t}b", 6000))), nil},
		"stored before it was full": {fullFrom(4500, swapped(request(3000, 1, "{t}a", 5000), request(0, 0, "{t}b", 6000))), disorder},
		"by offset":                 {swapped(request(0, 0, "", 5000), request(0, 0, "", 5000)), disorder},
		"one tag, by due time":      {swapped(request(0, 0, "{t}a", 5000), request(1, 1, "b{t}", 6000)), disorder},
		"one tag, by arrival":       {swapped(request(0, 1, "{t}a", 5000), request(1, 0, "{t}b", 5000)), disorder},
		"two tags":                  {swapped(request(0, 0, "{t}a", 5000), request(1, 0, "{u}b", 6000)), nil},
		"two request partitions":    {swapped(request(0, 0, "", 5000), request(1, 1, "", 6000)), nil},
		"two targets":               {swapped(request(0, 0, "", 5000), opaqueFor(Paused, 6000)), nil},
		"a target that lags":        {swapped(opaqueFor(Paused, 5000), opaqueFor(Paused, 6000)), disorder},
		"plain ids":                 {swapped(request(0, 0, "a", 5000), request(1, 0, "b", 6000)), nil},
		"jitter":                    {swapped(jittered, request(1, 0, "", 6000)), nil},
		"it arrived too late":       {swapped(request(5500, 0, "{t}a", 5000), request(1, 1, "{t}b", 6000)), nil},
		"no fault excuses it":       {swapped(request(0, 0, "", 5000), request(1, 0, "", 6000), Crash), disorder},
	})
}

func TestReportCountsRacesAndLiveFaults(t *testing.T) {
	var s story
	s.schedule(0, 0, "close", 5000)
	s.cancel(3500, 1, "close")
	s.schedule(0, 0, "won", 5000)
	s.cancel(4500, 0, "won")
	s.deliver(s.schedule(0, 0, "lost", 5000), 5000)
	s.cancel(4900, 0, "lost")
	s.schedule(0, 0, "in a fault", 9000)
	s.cancel(6000, 0, "in a fault")
	s.deliver(s.schedule(0, 0, "pending", 8000), 8000)
	s.fault(Crash, 5500, 5600)
	s.fault(Crash, 60_000, 60_100)

	report := Check(s.History)
	if want := (Races{Timely: 2, Close: 1, CrossPartition: 1, InFault: 1, Won: 1, Lost: 1}); report.Races != want {
		t.Errorf("races are %+v, want %+v", report.Races, want)
	}
	if want := (Effect{Count: 2, Live: 1}); report.Total() != want || report.Owed != 1 || len(report.Violations) > 0 {
		t.Errorf("want %+v, one occurrence owed and no violation, got:\n%s", want, report)
	}
}

func TestReportCountsCancelsWithinAFault(t *testing.T) {
	var s story
	for id, times := range map[string]struct{ sent, due int64 }{
		"within": {2000, 4000}, "sent before": {500, 4000}, "due after": {2000, 6000}, "not timely": {3500, 4000},
	} {
		s.schedule(0, 0, id, times.due)
		s.cancel(times.sent, 0, id)
	}
	s.fault(Harmless, 1000, 5000)
	if report := Check(s.History); report.Total().Stopped != 1 {
		t.Errorf("want one cancel within the fault, got:\n%s", report)
	}
}

func TestReportCountsSchedulesThatOutlivedTheLog(t *testing.T) {
	var s story
	s.deliver(s.schedule(0, 0, "finished", 1000), 1000)
	s.deliver(s.schedule(0, 0, "deleted", 9000), 9000)
	loop := s.send(0, 0, Request{ID: "loop", Timing: Timing{Until: 1000, Times: 2, Every: 8000}})
	s.write(loop, 1, 1000, 1000)
	s.write(loop, 2, 9000, 9000)
	retained := s.schedule(0, 0, "retained", 9000)
	s.deliver(retained, 9000)
	s.fault(RedisLoss, 5000, 5100)
	s.Faults[0].LogStarts = []int64{retained.Offset}
	if report := Check(s.History); report.Total().Outlived != 2 || report.Total().OutlivedLoops != 1 {
		t.Errorf("want two schedules, one of them a loop, got:\n%s", report)
	}
}

func TestReportCountsHarmlessFaultsThatAnotherShields(t *testing.T) {
	var s story
	s.fault(Crash, 10_000, 10_100)
	s.fault(Harmless, 11_000, 11_500)
	s.fault(Harmless, 30_000, 30_500)
	if report := Check(s.History); report.Harmless != 2 || report.Unshielded != 1 {
		t.Errorf("want two harmless faults, one of them unshielded, got:\n%s", report)
	}
}

func TestImportsNothingButTheStandardLibrary(t *testing.T) {
	self, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range self.Imports {
		if strings.Contains(path, ".") {
			t.Errorf("the checker imports %s", path)
		}
	}
}
