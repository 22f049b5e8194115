package checker

import (
	"cmp"
	"math"
	"slices"
)

// audit is one check in progress.
type audit struct {
	report      Report
	faults      []Fault
	pauses      []Span
	stalls      stalls
	exactlyOnce bool
	requests    map[Position]*Request
	drops       []int64
	// byID holds the schedules and cancels of each id, and cancelAlls those of each label.
	byID, cancelAlls map[string][]*Request
	// ignored holds the schedules that delay-unique-for or ensure must keep from changing anything.
	ignored map[*Request]bool
	// copies holds each request's well-formed outputs, by run and then as they were written.
	copies map[*Request][]*Output
	// stoppers holds the surely later request, for the schedules that have one.
	stoppers map[*Request]*Request
	// rivals holds, for each schedule, all the requests that are later or tied.
	rivals map[*Request][]*Request
	// exposed holds, by target, an exposure for each fault.
	exposed [Targets][]exposure
	said    testimony
}

// Check judges a history.
func Check(h History) Report {
	a := &audit{
		report: newReport(h), faults: h.Faults, pauses: h.Pauses, stalls: stallsOf(h.Requests), exactlyOnce: h.ExactlyOnce, drops: h.Drops,
		requests: make(map[Position]*Request, len(h.Requests)), byID: make(map[string][]*Request), cancelAlls: make(map[string][]*Request),
		rivals: make(map[*Request][]*Request), ignored: make(map[*Request]bool),
		copies: make(map[*Request][]*Output, len(h.Requests)), stoppers: make(map[*Request]*Request),
	}
	a.report.Stalled = a.stalls.within(Span{0, math.MaxInt64})
	a.match(h)

	for i := range h.Requests {
		if r := &h.Requests[i]; r.Action == CancelAll {
			a.cancelAlls[r.Labels[0]] = append(a.cancelAlls[r.Labels[0]], r)
		}
	}
	for i := range h.Requests {
		switch r := &h.Requests[i]; {
		case r.Action == CancelAll:
		case r.ID == "" || r.Action == Refused:
			a.judge(r, a.findRivals(r, nil))
		default:
			a.byID[r.ID] = append(a.byID[r.ID], r)
		}
	}
	for id, requests := range a.byID {
		a.byID[id] = a.withoutIgnored(requests)
		a.judgeID(a.byID[id])
	}

	for target := range Targets {
		a.exposed[target] = a.exposures(h, target)
	}
	a.traceDuplicates(h)
	if h.HasEvents {
		a.checkEvents(h)
	}
	a.checkOrder(h.Requests)
	a.checkPauses(h.Outputs)
	a.checkLimit(h.Limit, h.Outputs)
	a.checkExpiry(h.Requests)
	a.report.Pauses, a.report.Outages = a.measureHolds(h.Pauses, Paused, h.Outputs), a.measureHolds(h.Outages, Failing, h.Outputs)
	a.measureFaults(h)
	a.measureRetention(h.Requests)
	return a.report
}

// match gives each output to its request, and judges what can be told from the two alone.
func (a *audit) match(h History) {
	for i := range h.Requests {
		a.requests[h.Requests[i].Position] = &h.Requests[i]
	}
	for i := range h.Outputs {
		o := &h.Outputs[i]
		r := a.requests[o.Source]
		if flaw := flawOf(o, r); flaw != "" {
			a.report.note(Malformed, "%s: %+v", flaw, *o)
			continue
		}
		a.report.Jittered += count(o.Fire != 0)
		a.report.LastRuns += count(o.Last)
		if due := max(r.due(runOf(o)), o.Fire); o.Written < due {
			a.report.note(Early, "%s: due %d, written %d", r, due, o.Written)
		}
		a.copies[r] = append(a.copies[r], o)
	}
	for _, copies := range a.copies {
		slices.SortFunc(copies, func(x, y *Output) int {
			return cmp.Or(cmp.Compare(x.Run, y.Run), cmp.Compare(x.Written, y.Written), cmp.Compare(x.Offset, y.Offset))
		})
	}
}

func flawOf(o *Output, r *Request) string {
	switch {
	case r == nil || r.Action.cancels():
		return "no schedule has this source"
	case o.ErrorCode != r.ErrorCode && (o.ErrorCode != codeExpired || r.ExpireAfter == 0):
		return "the wrong topic or error code"
	case o.Payload != r.Payload:
		return "the message was changed"
	case r.Action == Refused:
		return ""
	case o.Target != r.Target:
		return "the wrong target"
	case o.isDelivery() && o.Partition != r.TargetPartition:
		return "the wrong partition"
	case o.ID == "" || r.ID != "" && o.ID != r.ID:
		return "the wrong id"
	case o.Run < 1 || o.Run > r.runs():
		return "a run that the schedule does not have"
	case o.Due != r.due(o.Run):
		return "the wrong due time"
	case o.Fire != 0 && (o.Fire <= o.Due || o.Fire > o.Due+r.Jitter):
		return "a fire time outside the jitter"
	case !rightAboutLast(o, r):
		return "wrong about being the last run"
	}
	return ""
}

func rightAboutLast(o *Output, r *Request) bool {
	switch {
	case r.Times == 0 || !o.isDelivery():
		return !o.Last
	case o.Run == r.Times:
		return o.Last
	default:
		// A loop that skips what it missed ends sooner if it has missed all the rest.
		return !o.Last || r.MissedOnce && r.due(r.Times) <= o.Written
	}
}

func runOf(o *Output) int { return max(1, o.Run) }

// judge finds a request's occurrences that are missing, and those that should be.
func (a *audit) judge(r *Request, rivals rivalry) {
	for _, run := range a.missing(r, rivals) {
		a.report.note(Lost, "%s: run %d, due %d", r, run, r.due(run))
	}
	if !rivals.contested {
		a.report.Owed += r.runs()
	}
	if rivals.stopper == nil || a.waitedForRoom(rivals.stopper) {
		return
	}
	for run := 1; run <= r.runs(); run++ {
		if due := r.due(run); rivals.stopper.Acked <= due-timely && a.delivered(r, run) {
			a.report.note(Uncancelled, "%s: run %d, due %d, despite %s", r, run, due, rivals.stopper)
		}
	}
	a.stoppers[r] = rivals.stopper
	a.judgeCancelInPause(r, rivals.stopper)
	a.measureRace(r, rivals.stopper)
}

func (a *audit) delivered(r *Request, run int) bool {
	return slices.ContainsFunc(a.copies[r], func(o *Output) bool { return runOf(o) == run })
}

// missing returns the runs that had to be delivered and were not. Delivery may be late by any
// amount, so a later request for the id excuses every run but a gap between two delivered ones.
func (a *audit) missing(r *Request, rivals rivalry) (runs []int) {
	copies, last := a.copies[r], r.runs()
	if rivals.contested {
		// A rebuild passes over the runs that the stopper stopped, and may still deliver the next
		// if the stopper was not timely for it.
		copies = slices.DeleteFunc(slices.Clone(copies), func(o *Output) bool {
			return rivals.stopper != nil && a.lostRedisWithin(rivals.stopper.Timestamp, o.Written)
		})
		if len(copies) == 0 {
			return nil
		}
		last = runOf(copies[len(copies)-1])
	}
	var latestWrite, latestLetter int64
	for run := 1; run <= last; run++ {
		found := false
		for ; len(copies) > 0 && runOf(copies[0]) == run; copies = copies[1:] {
			found, latestWrite = true, max(latestWrite, copies[0].Written)
			if copies[0].ErrorCode == codeExpired {
				latestLetter = max(latestLetter, copies[0].Written)
			}
		}
		// Such a loop may skip what came due before an earlier run went out.
		skipped := r.MissedOnce && r.due(run) <= latestWrite
		// One letter stands for all the runs that had expired by then.
		expired := latestLetter > 0 && r.expiry(r.due(run)) <= latestLetter
		if !found && !skipped && !expired {
			runs = append(runs, run)
		}
	}
	return runs
}

func (a *audit) lostRedisWithin(from, to int64) bool {
	return slices.ContainsFunc(a.faults, func(f Fault) bool { return f.Cause == RedisLoss && from <= f.End && f.Start <= to })
}
