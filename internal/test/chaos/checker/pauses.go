package checker

// policyDelay is how soon every instance must obey a pause or a limit.
const policyDelay = 1000

func (a *audit) checkPauses(outputs []Output) {
	deliveries := deliveriesTo(Paused, outputs)
	for _, pause := range a.pauses {
		promised, obeyed := Span{pause.From + policyDelay, pause.To}, a.stalls.after(pause.From, policyDelay)
		for _, o := range deliveries {
			switch {
			case !promised.has(o.Written):
			case o.Written < obeyed || a.heldUp(o, obeyed):
				a.report.ExcusedInPause++
			default:
				a.report.note(Unpaused, "request %s: run %d, due %d, written %d, in the pause %+v", o.Source, o.Run, o.Due, o.Written, pause)
			}
		}
	}
}

// judgeCancelInPause holds a stopper to winning if it is timely for the resume, however overdue the schedule is.
func (a *audit) judgeCancelInPause(r, stopper *Request) {
	if r.Target != Paused {
		return
	}
	for _, pause := range a.pauses {
		if stopper.Acked < pause.From || stopper.Acked > pause.To-timely {
			continue
		}
		obeyed := a.stalls.after(pause.From, policyDelay)
		for _, o := range a.copies[r] {
			// Other rules judge what was written in the pause, and what the stopper was timely for anyway.
			if o.isDelivery() && o.Written >= pause.To && stopper.Acked > o.Due-timely && o.Written >= obeyed && !a.heldUp(o, obeyed) {
				a.report.note(Uncancelled, "%s: run %d, due %d, written %d, despite %s in the pause %+v", r, o.Run, o.Due, o.Written, stopper, pause)
			}
		}
		a.report.StoppedInPause += count(r.due(1) < stopper.Timestamp && r.Acked < stopper.Timestamp && len(a.copies[r]) == 0)
	}
}
