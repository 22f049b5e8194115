package checker

import "slices"

const (
	// inFlight is the longest that a write is taken to be on its way, or written but not yet recorded.
	inFlight = 3000
	// onTheWire is the time that a write, or a change of an ACL, takes when nothing hinders it.
	onTheWire = 250
	// lastFewSeconds is how much finished work a loss of Redis may repeat.
	lastFewSeconds = 5000
	// longestRetryWait is how long after an outage of a few seconds its messages are tried again.
	longestRetryWait = 5000
)

// exposure is what one fault may repeat on one target.
type exposure struct {
	*Fault
	// from is the time of the oldest write that the bridge may forget, and caughtUp is when it has made up for them.
	from, caughtUp int64
}

// exposureOf is for a target that does not lag.
func exposureOf(f *Fault) exposure {
	if f.Cause == RedisLoss {
		return exposure{f, f.Since - lastFewSeconds, f.Recovered}
	}
	return exposure{f, f.Since - inFlight, f.Recovered}
}

// explains reports whether the fault came between two copies of one delivery, and close to both.
func (e exposure) explains(earlier, later *Output) bool {
	// An instance that is dead, frozen or cut off can only have held what was due by then.
	if e.Cause == Harmless || e.Cause != RedisLoss && earlier.Due > e.Start+inFlight {
		return false
	}
	return e.from <= earlier.Written && earlier.Written <= e.End+inFlight && e.Start <= later.Written && later.Written <= e.caughtUp+inFlight
}

// traceDuplicates finds a fault for every extra copy. One fault accounts for one extra copy of a delivery, or two if it is Piecemeal.
func (a *audit) traceDuplicates(h History) {
	for i := range h.Requests {
		r := &h.Requests[i]
		copies := a.copies[r]
		var spent []int
		for n := 1; n < len(copies); n++ {
			earlier, later := copies[n-1], copies[n]
			if earlier.Run != later.Run {
				spent = nil
				continue
			}
			a.report.Duplicates++
			culprit := culpritAmong(a.exposed[r.Target], earlier, later, spent)
			if culprit < 0 && r.Target == Failing && spent == nil {
				culprit = a.refusedRetry(h.Outages, earlier, later)
			}
			if culprit < 0 || a.exactlyOnce {
				a.report.note(UntracedDuplicate, "%s: %s target, run %d, due %d, written %d and %d", r, r.Target, later.Run, later.Due, earlier.Written, later.Written)
				continue
			}
			spent = append(spent, culprit)
			fault := &a.faults[culprit]
			effect := a.report.Faults[fault.Kind]
			effect.Duplicates++
			if r.Target == Main {
				effect.Reach = max(effect.Reach, fault.Since-earlier.Written)
			}
		}
	}
}

// refusedRetry returns the fault of Kafka's that hid the first copy's acknowledgement until an outage refused its retry, or -1.
func (a *audit) refusedRetry(outages []Span, earlier, later *Output) int {
	return slices.IndexFunc(a.faults, func(f Fault) bool {
		return f.Hindrance == KafkaFault && earlier.isDelivery() && f.Start-onTheWire <= earlier.Written && earlier.Written <= f.End &&
			slices.ContainsFunc(outages, func(o Span) bool {
				cameBetween := earlier.Written <= o.From+onTheWire && (o.To <= later.Written || !later.isDelivery())
				return cameBetween && o.From <= f.End+inFlight && later.Written <= o.To+longestRetryWait
			})
	})
}

func culpritAmong(exposures []exposure, earlier, later *Output, spent []int) int {
	for i, e := range exposures {
		first := slices.Index(spent, i)
		if e.explains(earlier, later) && (first < 0 || e.Piecemeal && !slices.Contains(spent[first+1:], i)) {
			return i
		}
	}
	return -1
}
