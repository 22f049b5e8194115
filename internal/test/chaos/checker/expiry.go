package checker

import (
	"slices"
	"strings"
)

const (
	codeExpired = "expired"
	// unsure is in the reason of a letter that may have a delivery beside it.
	unsure = "a fault hides whether it had gone"
	// lastMoment is how long after the expiry a write that began before it may be appended.
	lastMoment = 1000
)

// Expiries counts what became of the occurrences that could expire.
type Expiries struct {
	Delivered, Letters int
	// InFault letters were written in a fault or its recovery. Unsure ones say that a fault
	// hides the outcome, and Beside counts those of them that have a delivery.
	InFault, Unsure, Beside int
}

// expiry is the last moment at which an occurrence that fires at the given time may go.
func (r *Request) expiry(fire int64) int64 { return max(fire, r.Timestamp) + r.ExpireAfter }

func (a *audit) checkExpiry(requests []Request) {
	for i := range requests {
		r := &requests[i]
		if r.ExpireAfter == 0 {
			continue
		}
		for _, o := range a.copies[r] {
			if o.isDelivery() {
				a.judgeFreshness(r, o)
			} else {
				a.judgeLetter(r, o)
			}
		}
	}
}

func (a *audit) judgeFreshness(r *Request, o *Output) {
	a.report.Expiry.Delivered++
	expiry := r.expiry(o.firedAt())
	if deadline := a.stalls.after(expiry, lastMoment); o.Written > deadline && !a.heldUp(o, deadline) {
		a.report.note(Stale, "%s: %s target, run %d, expired %d, written %d", r, r.Target, o.Run, expiry, o.Written)
	}
}

func (a *audit) judgeLetter(r *Request, letter *Output) {
	counts := &a.report.Expiry
	counts.Letters++
	counts.InFault += count(slices.ContainsFunc(a.faults, func(f Fault) bool { return Span{f.Start, f.Recovered}.has(letter.Written) }))
	if expiry := r.expiry(letter.firedAt()); letter.Written < expiry {
		a.report.note(ExpiredEarly, "%s: run %d, expires %d, written %d", r, letter.Run, expiry, letter.Written)
	}
	beside := slices.IndexFunc(a.copies[r], func(o *Output) bool { return o.isDelivery() && o.Run == letter.Run })
	if strings.Contains(letter.Reason, unsure) {
		counts.Unsure++
		counts.Beside += count(beside >= 0)
	} else if beside >= 0 {
		a.report.note(FalseLetter, "%s: %s target, run %d, due %d, delivered %d, letter written %d",
			r, r.Target, letter.Run, letter.Due, a.copies[r][beside].Written, letter.Written)
	}
}
