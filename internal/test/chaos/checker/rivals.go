package checker

import "slices"

// timely is how long before the due time a cancel or a replacement must be readable to be sure of winning.
const timely = 1000

const disputesKept = 5

// rivalry is what the other requests for an id mean for one schedule.
type rivalry struct {
	// contested means that some request is later or tied.
	contested bool
	// stopper is the first to be acknowledged of those that are surely later, or nil.
	stopper *Request
	// tied means that another partition has a schedule of the same millisecond. Either may win.
	tied bool
}

// judgeID judges the schedules among all the requests for one id.
func (a *audit) judgeID(requests []*Request) {
	before := a.report.Violations[Lost] + a.report.Violations[Uncancelled]
	var finalists []*Request
	for _, r := range requests {
		if r.Action == Cancel {
			continue
		}
		rivals := a.findRivals(r, requests)
		a.judge(r, rivals)
		if rivals.tied && rivals.stopper == nil {
			finalists = append(finalists, r)
		}
	}
	if len(finalists) > 0 {
		a.judgeTie(finalists)
	}
	if a.report.Violations[Lost]+a.report.Violations[Uncancelled] > before && len(a.report.Disputed) < disputesKept {
		a.report.Disputed = append(a.report.Disputed, requests)
	}
}

// findRivals looks among the requests for a schedule's id, and the cancel-alls for its labels.
func (a *audit) findRivals(r *Request, sameID []*Request) rivalry {
	for _, other := range slices.Concat(sameID, a.cancelAllsOf(r)) {
		if rivalsOf(r, []*Request{other}).contested {
			a.rivals[r] = append(a.rivals[r], other)
		}
	}
	return rivalsOf(r, a.rivals[r])
}

func rivalsOf(r *Request, requests []*Request) (rivals rivalry) {
	for _, other := range requests {
		var later bool
		switch {
		case other.Partition == r.Partition:
			later = other.Offset > r.Offset
		case other.Timestamp != r.Timestamp:
			later = other.Timestamp > r.Timestamp
		case other.Action.cancels():
			later = true
		default:
			rivals.contested, rivals.tied = true, true
		}
		if later && (rivals.stopper == nil || other.Acked < rivals.stopper.Acked) {
			rivals.contested, rivals.stopper = true, other
		}
	}
	return rivals
}

// judgeTie holds an id's last schedules, of which none is later than another, to having one winner.
func (a *audit) judgeTie(finalists []*Request) {
	var allAcked int64
	for _, r := range finalists {
		allAcked = max(allAcked, r.Acked)
	}
	complete, winners := 0, 0
	for _, r := range finalists {
		if len(a.missing(r, rivalry{})) == 0 {
			complete++
		}
		if slices.ContainsFunc(a.copies[r], func(o *Output) bool { return allAcked <= o.Due-timely }) {
			winners++
		}
	}
	// A cancel-all stops only those with its label, and the winner may have been one.
	swept := slices.ContainsFunc(a.rivals[finalists[0]], func(tied *Request) bool {
		return slices.ContainsFunc(a.rivals[tied], func(other *Request) bool { return other.Action == CancelAll })
	})
	if complete == 0 && !swept {
		a.report.note(Lost, "%s: neither it nor a schedule tied with it was delivered", finalists[0])
	}
	if winners > 1 {
		a.report.note(Uncancelled, "%s: a schedule tied with it was delivered too", finalists[0])
	}
}
