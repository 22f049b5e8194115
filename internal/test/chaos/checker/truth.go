package checker

import "slices"

// testimony holds the events that are well formed, by what they speak of. Each list is in the order of writing.
type testimony struct {
	// ofOutput has the delivered and dead-lettered ones.
	ofOutput map[*Output][]*Event
	ignored  map[*Request][]*Event
	// byCause and bySource have the others.
	byCause, bySource map[*Request][]*Event
}

// checkEvents holds each event to what the other topics show, and then asks for those that are owed.
func (a *audit) checkEvents(h History) {
	a.said = testimony{
		ofOutput: make(map[*Output][]*Event), ignored: make(map[*Request][]*Event),
		byCause: make(map[*Request][]*Event), bySource: make(map[*Request][]*Event),
	}
	partitions := make(map[string]int32)
	for i := range h.Events {
		e := &h.Events[i]
		if _, seen := partitions[e.ID]; !seen {
			partitions[e.ID] = e.Partition
		}
		flaw := "its key or its partition is not its id's"
		if e.Key == e.ID && e.Partition == partitions[e.ID] {
			flaw = a.hear(e)
		}
		if flaw != "" {
			a.report.note(FalseEvent, "%s: %+v", flaw, *e)
			continue
		}
		a.report.Events.ByKind[e.Kind]++
	}
	for i := range h.Requests {
		r := &h.Requests[i]
		a.judgeVerdicts(r)
		a.judgeStop(r)
		a.judgeReceipts(r)
		a.judgeIgnored(r)
	}
}

// hear files an event, or returns what is wrong with it.
func (a *audit) hear(e *Event) (flaw string) {
	source, cause := a.requests[e.Source], a.requests[e.Cause]
	switch e.Kind {
	case Delivered, DeadLettered:
		return a.hearReceipt(e, source)
	case Ignored:
		return a.hearIgnored(e, source)
	case Cancelled, Replaced, NotPending, Uncertain:
	default:
		return "an unknown kind"
	}
	if a.ignored[source] || a.ignored[cause] {
		return "its source or its cause was to be ignored"
	}
	if flaw := flawOfVerdict(e, source, cause); flaw != "" {
		return flaw
	}
	a.said.byCause[cause] = append(a.said.byCause[cause], e)
	if source != nil {
		a.said.bySource[source] = append(a.said.bySource[source], e)
	}
	return ""
}

func (a *audit) hearReceipt(e *Event, source *Request) (flaw string) {
	at := slices.IndexFunc(a.copies[source], func(o *Output) bool {
		return o.Position == e.Record && o.isDelivery() != e.InDeadLetters && (e.InDeadLetters || o.Target == e.RecordTarget)
	})
	if at < 0 {
		return "its record does not exist, or is another request's"
	}
	switch o := a.copies[source][at]; {
	case o.isDelivery() != (e.Kind == Delivered) || e.Code != o.ErrorCode:
		return "the wrong kind or code"
	case e.Run != o.Run || source.Action != Refused && e.Due != o.Due:
		return "its record is another occurrence"
	case e.Written < o.Written:
		return "written before its record"
	case !describes(e, source) || source.ID == "" && e.ID != o.ID:
		return "the wrong id, target or time of request"
	default:
		a.said.ofOutput[o] = append(a.said.ofOutput[o], e)
		return ""
	}
}

func describes(e *Event, r *Request) bool {
	return (r.ID == "" || e.ID == r.ID) && e.Requested == r.Timestamp && (r.Action == Refused || e.Target == r.Target)
}

func flawOfVerdict(e *Event, source, cause *Request) string {
	switch {
	case cause == nil || !cause.concerns(e.ID, source):
		return "its cause is no request for the id or its label"
	case cause.Action == Schedule && (e.Kind == Cancelled || e.Kind == NotPending):
		return "its cause is no cancel"
	case e.Source == Nowhere && (e.Kind == NotPending || e.Kind == Uncertain):
		return ""
	case source == nil || source.Action != Schedule || e.Kind == NotPending:
		return "its source is no schedule that was stopped"
	case !describes(e, source):
		return "the wrong id, target or time of request"
	case e.Run < 1 || e.Run > source.runs() || e.Due != source.due(e.Run):
		return "an occurrence that the schedule does not have"
	case !rivalsOf(source, []*Request{cause}).contested:
		return "its cause is older than its source"
	}
	return ""
}
