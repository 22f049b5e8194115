package checker

import "slices"

const second = 1000

// LimitUse shows how hard the limit was pressed.
type LimitUse struct {
	Rate int
	// Reached counts separate seconds with nine tenths of the rate or more, and no fault to excuse an excess.
	Reached int
	// Peak is the most deliveries in a second with no such fault, and PeakInFaults in any.
	Peak, PeakInFaults int
	// Faults counts those whose backlog pressed on the limit.
	Faults int
}

// checkLimit looks at the second that begins with each delivery.
func (a *audit) checkLimit(limit Limit, outputs []Output) {
	use := &a.report.Limit
	use.Rate = limit.Rate
	times := timesOf(deliveriesTo(Limited, outputs))
	var full []int64
	var nextReached, nextNoted int64
	for first, at := range times {
		window := Span{at, at + second}
		if limit.Rate == 0 || window.From < limit.From+policyDelay || window.To > limit.To {
			continue
		}
		end, _ := slices.BinarySearch(times, window.To)
		written := end - first
		reached := written*10 >= limit.Rate*9
		if use.PeakInFaults = max(use.PeakInFaults, written); reached {
			full = append(full, at)
		}
		if slices.ContainsFunc(a.faults, func(f Fault) bool { return f.bunches(window) }) {
			continue
		}
		if use.Peak = max(use.Peak, written); reached && at >= nextReached {
			use.Reached, nextReached = use.Reached+1, window.To
		}
		// What was sent during a stall arrives after it.
		stalled := a.stalls.within(Span{at - second, window.To})
		if most := int64(limit.Rate) * (second*6/5 + stalled) / second; int64(written) > most && at >= nextNoted {
			a.report.note(OverLimit, "%d deliveries in the second from %d, where %d may be", written, at, most)
			nextNoted = window.To
		}
	}
	for _, f := range a.faults {
		use.Faults += count(anyWithin(full, f.Start, f.Recovered))
	}
}

// bunches reports whether the fault may crowd writes into the window.
func (f *Fault) bunches(window Span) bool {
	if f.Hindrance != Unhindered {
		return f.hindered().overlaps(window)
	}
	// The turns that Redis had handed out for the next second are handed out again.
	return f.Cause == RedisLoss && Span{f.Start, f.End + second}.overlaps(window)
}
