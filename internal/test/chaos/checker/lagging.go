package checker

import (
	"math"
	"slices"
)

// exposures returns one for each fault. A target that lags repeats its work only once it may
// deliver again, and its finished work is recorded only up to its oldest unfinished occurrence.
func (a *audit) exposures(h History, target Target) []exposure {
	exposures := make([]exposure, len(a.faults))
	for i := range a.faults {
		e := exposureOf(&a.faults[i])
		if target != Main {
			e.caughtUp = a.caughtUpAfter(e.Recovered, h.CaughtUp[target])
		}
		if target != Main && e.Cause == RedisLoss {
			e.from = min(e.from, a.oldestUnfinished(h.Requests, target, e.from, exposures[:i])-lastFewSeconds)
		}
		exposures[i] = e
	}
	return exposures
}

// caughtUpAfter passes over the looks at a Redis that had lost its data, where nothing seems overdue.
func (a *audit) caughtUpAfter(recovered int64, looks []int64) int64 {
	first, _ := slices.BinarySearch(looks, recovered)
	for _, at := range looks[first:] {
		if !slices.ContainsFunc(a.faults, func(f Fault) bool { return f.Cause == RedisLoss && f.Start-timely <= at && at < f.Recovered }) {
			return at
		}
	}
	return math.MaxInt64 - inFlight
}

// oldestUnfinished returns the earliest due time of what a target had yet to write at the given time,
// whether for the first time or because of an earlier fault.
func (a *audit) oldestUnfinished(requests []Request, target Target, at int64, earlier []exposure) int64 {
	oldest := int64(math.MaxInt64)
	for i := range requests {
		r := &requests[i]
		if r.Target != target || r.Action != Schedule {
			continue
		}
		copies, run := a.copies[r], 0
		for n, o := range copies {
			if o.Written >= at && (o.Run != run || culpritAmong(earlier, copies[n-1], o, nil) >= 0) {
				oldest = min(oldest, o.Due)
			}
			run = o.Run
		}
		if stopper := a.stoppers[r]; stopper != nil && stopper.Acked >= at && run < r.runs() {
			oldest = min(oldest, r.due(run+1))
		}
	}
	return oldest
}
