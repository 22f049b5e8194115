package checker

import "slices"

// hindered returns when a write that the fault held up may reach the broker. It is of use only if there is a Hindrance.
func (f *Fault) hindered() Span {
	if f.Hindrance == Freeze {
		return Span{f.Start, f.End + inFlight}
	}
	// A producer finds its broker again at its own pace.
	return Span{f.Start, max(f.End+inFlight, f.Recovered)}
}

// heldUp reports whether a fault explains a write that should have been made by the deadline or not at all.
func (a *audit) heldUp(o *Output, deadline int64) bool {
	return slices.ContainsFunc(a.faults, func(f Fault) bool {
		// An instance that wakes has yet to learn what changed. Otherwise the write had to be under way.
		possible := f.Hindrance == Freeze || f.Hindrance == KafkaFault && o.firedAt() <= deadline
		return possible && f.Start <= deadline && f.hindered().has(o.Written)
	})
}
