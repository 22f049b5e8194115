package checker

import (
	"cmp"
	"slices"
)

// audit is one check in progress.
type audit struct {
	report Report
	faults []Fault
	// copies holds each request's well-formed outputs, by run and then as they were written.
	copies map[*Request][]*Output
}

// Check judges a history.
func Check(h History) Report {
	a := &audit{report: newReport(h), faults: h.Faults, copies: make(map[*Request][]*Output, len(h.Requests))}
	a.match(h)

	byID := make(map[string][]*Request)
	for i := range h.Requests {
		switch r := &h.Requests[i]; {
		case r.ID == "" || r.Action == Refused:
			a.judge(r, rivalry{})
		default:
			byID[r.ID] = append(byID[r.ID], r)
		}
	}
	for _, requests := range byID {
		a.judgeID(requests)
	}

	a.traceDuplicates(h.Requests)
	a.checkOrder(h.Requests)
	a.measureFaults(h)
	return a.report
}

// match gives each output to its request, and judges what can be told from the two alone.
func (a *audit) match(h History) {
	requests := make(map[Position]*Request, len(h.Requests))
	for i := range h.Requests {
		requests[h.Requests[i].Position] = &h.Requests[i]
	}
	for i := range h.Outputs {
		o := &h.Outputs[i]
		r := requests[o.Source]
		if flaw := flawOf(o, r); flaw != "" {
			a.report.note(Malformed, "%s: %+v", flaw, *o)
			continue
		}
		if due := r.due(runOf(o)); o.Written < due {
			a.report.note(Early, "%s: due %d, written %d", r, due, o.Written)
		}
		a.copies[r] = append(a.copies[r], o)
	}
	for _, copies := range a.copies {
		// A request's deliveries share a partition, and so do its dead letters.
		slices.SortFunc(copies, func(x, y *Output) int { return cmp.Or(cmp.Compare(x.Run, y.Run), cmp.Compare(x.Offset, y.Offset)) })
	}
}

func flawOf(o *Output, r *Request) string {
	switch {
	case r == nil || r.Action == Cancel:
		return "no schedule has this source"
	case o.ErrorCode != r.ErrorCode:
		return "the wrong topic or error code"
	case o.Payload != r.Payload:
		return "the message was changed"
	case r.Action == Refused:
		return ""
	case o.Partition != r.TargetPartition:
		return "the wrong partition"
	case o.ID == "" || r.ID != "" && o.ID != r.ID:
		return "the wrong id"
	case o.Run < 1 || o.Run > r.runs():
		return "a run that the schedule does not have"
	case o.Due != r.due(o.Run):
		return "the wrong due time"
	}
	return ""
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
	if rivals.stopper == nil {
		return
	}
	for run := 1; run <= r.runs(); run++ {
		if due := r.due(run); rivals.stopper.Acked <= due-timely && a.delivered(r, run) {
			a.report.note(Uncancelled, "%s: run %d, due %d, despite %s", r, run, due, rivals.stopper)
		}
	}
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
	var latestWrite int64
	for run := 1; run <= last; run++ {
		found := false
		for ; len(copies) > 0 && runOf(copies[0]) == run; copies = copies[1:] {
			found, latestWrite = true, max(latestWrite, copies[0].Written)
		}
		// Such a loop may skip what came due before an earlier run went out.
		if skipped := r.MissedOnce && r.due(run) <= latestWrite; !found && !skipped {
			runs = append(runs, run)
		}
	}
	return runs
}

func (a *audit) lostRedisWithin(from, to int64) bool {
	return slices.ContainsFunc(a.faults, func(f Fault) bool { return f.Cause == RedisLoss && from <= f.End && f.Start <= to })
}
