package checker

import "slices"

func (e *Event) saysStopped() bool { return e.Kind == Cancelled || e.Kind == Replaced }

func anyOf(events []*Event, kinds ...EventKind) bool {
	return slices.ContainsFunc(events, func(e *Event) bool { return slices.Contains(kinds, e.Kind) })
}

// judgeVerdicts judges what was said of a request as the cause: of a cancel, or of a schedule that replaced another.
func (a *audit) judgeVerdicts(cause *Request) {
	byID := make(map[string][]*Event)
	for _, e := range a.said.byCause[cause] {
		if e.Kind == Uncertain && !a.mayBeUnsure(e, cause) {
			a.report.note(NeedlessDoubt, "%s, of %s", e, cause)
		}
		if earlier := repeated(e, byID[e.ID], cause); earlier != nil {
			a.traceRepeat(earlier, e)
		}
		byID[e.ID] = append(byID[e.ID], e)
	}
	if cause.Action != Cancel {
		return
	}
	events := byID[cause.ID]
	a.report.Events.CalmCancels += count(a.calm(Span{cause.Timestamp, cause.Acked + timely}))
	switch {
	case !anyOf(events, Cancelled, NotPending, Uncertain):
		a.missEvent(a.dropped(cause.Timestamp), "%s has no verdict", cause)
	case !anyOf(events, NotPending):
	case anyOf(events, Cancelled):
		a.report.note(TwoVerdicts, "%s: %v", cause, events)
	case slices.ContainsFunc(events, func(e *Event) bool { return e.Kind == Replaced && !a.readAfterVerdict(e, cause) }):
		a.report.note(FalseNotPending, "%s: %v", cause, events)
	}
}

// repeated returns the last of a cause's earlier events for the id that says the same as e, or nil. A cancel
// has one verdict, whatever schedule that names, but may also outrank any number that are read after it.
func repeated(e *Event, earlier []*Event, cause *Request) *Event {
	for _, other := range slices.Backward(earlier) {
		if other.Kind == e.Kind && (other.Source == e.Source || cause.Action == Cancel && e.Kind == Cancelled) {
			return other
		}
	}
	return nil
}

// mayBeUnsure reports whether a fault came near the request, or before its schedule's target had caught up.
func (a *audit) mayBeUnsure(e *Event, cause *Request) bool {
	target := Main
	if e.Source != Nowhere {
		target = e.Target
	}
	return slices.ContainsFunc(a.exposed[target], func(x exposure) bool {
		// A verdict may wait a second for the other partitions, so it is unfinished work for that much longer.
		// A fault of Kafka's may hide the outcome of a write, and still repeat none.
		// Straight after another fault, shards may be changing hands. A claim whose reply is lost then passes for a crash.
		hides := x.upsets() || x.Hindrance == KafkaFault || x.Silences && x.Since < x.Start
		return hides && x.Start <= e.Written && exposureOf(x.Fault).from-timely <= cause.Acked && cause.Timestamp <= x.caughtUp+inFlight
	})
}

// readAfterVerdict reports whether a cancel may have been judged before the schedule that it outranks was read from
// another partition: a second before, or by an earlier schedule that was on its way.
func (a *audit) readAfterVerdict(replaced *Event, cancel *Request) bool {
	if replaced.Source.Partition == cancel.Partition {
		return false
	}
	return replaced.Written >= cancel.Timestamp+timely || slices.ContainsFunc(a.byID[cancel.ID], func(r *Request) bool {
		return slices.Contains(a.rivals[r], cancel) && slices.ContainsFunc(a.copies[r], func(o *Output) bool { return o.Written >= cancel.Timestamp-timely })
	})
}

// judgeStop holds what was said of a schedule's end to its outputs.
func (a *audit) judgeStop(r *Request) {
	events := a.said.bySource[r]
	var first *Event
	for _, e := range events {
		if !e.saysStopped() {
			continue
		}
		if at := slices.IndexFunc(a.copies[r], func(o *Output) bool { return o.Run >= e.Run }); at >= 0 {
			a.report.note(FalseStop, "%s, but %+v", e, *a.copies[r][at])
		}
		a.report.Events.Raced += count(e.Due-a.requests[e.Cause].Acked < timely)
		if first == nil {
			first = e
		} else if e.Cause != first.Cause && !a.readInAnotherOrder(r, first, e) {
			a.report.note(RepeatedEvent, "%s, and %s", first, e)
		}
	}

	rivals := a.rivals[r]
	if len(rivals) == 0 || len(a.missing(r, rivalry{})) == 0 {
		return
	}
	// Something has stopped it, so one of its rivals must have said so, or that it cannot tell. A cancel-all names each schedule.
	mayHaveStopped := func(rival *Request) bool {
		return rival.Action == CancelAll || !anyOf(a.said.byCause[rival], NotPending)
	}
	isUnsure := func(rival *Request) bool { return rival.Action != CancelAll && anyOf(a.said.byCause[rival], Uncertain) }
	switch {
	case len(events) > 0 || slices.ContainsFunc(rivals, isUnsure):
	case !slices.ContainsFunc(rivals, mayHaveStopped):
		a.report.note(FalseNotPending, "%s was stopped by one of %v", r, rivals)
	default:
		excused := slices.ContainsFunc(rivals, func(rival *Request) bool { return a.freedMemory(rival) || a.dropped(rival.Timestamp) })
		a.missEvent(excused, "%s was stopped by one of %v", r, rivals)
	}
}

// readInAnotherOrder reports whether a loss of Redis let another request be the first to meet the
// schedule: one from another partition, or any while a cancel-all had yet to be swept.
func (a *audit) readInAnotherOrder(r *Request, earlier, later *Event) bool {
	unordered := earlier.Cause.Partition != r.Partition || later.Cause.Partition != r.Partition || a.requests[earlier.Cause].Action == CancelAll
	return unordered && slices.ContainsFunc(a.exposed[Main], func(x exposure) bool {
		return x.Cause == RedisLoss && earlier.Written <= x.End+inFlight && (Span{x.Start, x.caughtUp + inFlight}).has(later.Written)
	})
}
