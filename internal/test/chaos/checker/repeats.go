package checker

import (
	"cmp"
	"slices"
)

// Repeats counts the schedules that met a window of delay-unique-for, or were an ensure that met a schedule.
type Repeats struct {
	// Ignored ones must change nothing. InFault are those among them that came during a fault or its recovery.
	Ignored, InFault int
	// Admitted ones came after the window or the schedule had run out, or differed.
	Admitted int
}

func (r *Request) mayBeIgnored() bool { return r.Ensure || r.UniqueFor > 0 }

// withoutIgnored returns the requests for one id that count, and notes the others.
func (a *audit) withoutIgnored(requests []*Request) (kept []*Request) {
	if !slices.ContainsFunc(requests, (*Request).mayBeIgnored) {
		return requests
	}
	slices.SortFunc(requests, func(x, y *Request) int { return cmp.Compare(x.Offset, y.Offset) })
	var windowEnds int64
	var last *Request
	for _, r := range requests {
		shutOut := r.UniqueFor > 0 && r.Timestamp < windowEnds
		if shutOut || r.Ensure && last != nil && last.stands(r) {
			a.ignore(r)
			continue
		}
		if r.UniqueFor > 0 {
			windowEnds = r.Timestamp + r.UniqueFor
		}
		a.report.Repeats.Admitted += count(r.mayBeIgnored() && last != nil)
		kept, last = append(kept, r), r
	}
	return kept
}

// stands reports whether r is the schedule that an ensure asks for, and has an occurrence left by then.
func (r *Request) stands(ensure *Request) bool {
	return r.Action == Schedule && r.Serial == ensure.Serial && r.due(r.runs()) >= ensure.Timestamp
}

func (a *audit) ignore(r *Request) {
	a.ignored[r] = true
	a.report.Repeats.Ignored++
	a.report.Repeats.InFault += count(slices.ContainsFunc(a.faults, func(f Fault) bool { return Span{f.Start, f.Recovered}.has(r.Timestamp) }))
	if copies := a.copies[r]; len(copies) > 0 {
		a.report.note(Unignored, "%s: written %d", r, copies[0].Written)
	}
}

// waitedForRoom reports whether a full Redis may have kept the request from stopping anything: only what is sure to win is applied ahead.
func (a *audit) waitedForRoom(r *Request) bool { return r.mayBeIgnored() && a.freedMemory(r) }

func (a *audit) hearIgnored(e *Event, source *Request) (flaw string) {
	switch {
	case !a.ignored[source]:
		return "its source was not to be ignored"
	case !describes(e, source):
		return "the wrong id, target or time of request"
	}
	a.said.ignored[source] = append(a.said.ignored[source], e)
	return ""
}

// judgeIgnored asks for the one event of a request that was ignored.
func (a *audit) judgeIgnored(r *Request) {
	events := a.said.ignored[r]
	if a.ignored[r] && len(events) == 0 {
		// A full Redis says nothing of an ensure whose schedule a later request has stopped.
		overtaken := r.Ensure && slices.ContainsFunc(a.byID[r.ID], func(later *Request) bool { return later.Offset > r.Offset && a.metFullRedis(later) })
		a.missEvent(overtaken || a.dropped(r.Timestamp), "%s was ignored", r)
	}
	for i := 1; i < len(events); i++ {
		a.traceRepeat(events[i-1], events[i])
	}
}
