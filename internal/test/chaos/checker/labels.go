package checker

import "slices"

// cancelAllsOf returns the cancel-alls for any of a schedule's labels. Which of them are later is as for a cancel.
func (a *audit) cancelAllsOf(r *Request) (found []*Request) {
	for _, label := range r.Labels {
		found = append(found, a.cancelAlls[label]...)
	}
	return found
}

// concerns reports whether a request may stop a schedule, or be said to have stopped nothing if that is nil.
func (r *Request) concerns(id string, schedule *Request) bool {
	if r.Action == CancelAll {
		return schedule == nil || slices.Contains(schedule.Labels, r.Labels[0])
	}
	return r.Action != Refused && r.ID == id && (schedule == nil || schedule.ID == id)
}
