package checker

import "slices"

const (
	// eventsTriedFor is how long the bridge tries an event before it drops it.
	eventsTriedFor = 30_000
	// dropsLoggedEvery is how often an instance says that it is dropping events.
	dropsLoggedEvery = 5000
	// troubleLasts is how long after a failed write events are still written apart from their deliveries.
	troubleLasts = 10_000
)

// judgeReceipts asks for an event for each occurrence that went. Of its duplicates, a crash may have kept some from theirs.
func (a *audit) judgeReceipts(r *Request) {
	if r.ID == "" && len(r.Labels) == 0 {
		return
	}
	copies := a.copies[r]
	for n, o := range copies {
		events := a.said.ofOutput[o]
		for i := 1; i < len(events); i++ {
			a.traceRepeat(events[i-1], events[i])
		}
		calm := a.calm(Span{o.Written, o.Written})
		a.report.Events.CalmOutputs += count(calm)
		told := slices.ContainsFunc(copies, func(twin *Output) bool { return twin.Run == o.Run && len(a.said.ofOutput[twin]) > 0 })
		isLast := n == len(copies)-1 || copies[n+1].Run != o.Run
		if len(events) == 0 && (calm || !told && isLast) {
			excused := a.dropped(o.Written) || a.stoppedAfterCrash(r, o) || a.skippedAfterLoss(r, o) || a.diedWaiting(o)
			a.missEvent(excused, "%s: run %d, written %d", r, o.Run, o.Written)
		}
	}
}

func (a *audit) missEvent(excused bool, format string, args ...any) {
	if a.report.Events.Excused += count(excused); !excused {
		a.report.note(MissingEvent, format, args...)
	}
}

// dropped reports whether an instance said that it gave up events, when it would have given up one from the given time.
func (a *audit) dropped(at int64) bool {
	return slices.ContainsFunc(a.drops, Span{at - dropsLoggedEvery, a.stalls.after(at, eventsTriedFor+inFlight)}.has)
}

// brokeOff reports whether the fault may have come between a delivery and its event.
func (f *Fault) brokeOff(o *Output) bool {
	return Span{f.Since - inFlight, f.End + inFlight}.has(o.Written)
}

// stoppedAfterCrash reports whether a crash came before the event, and a later request kept the occurrence from going again.
// A takeover or a loss of Redis also breaks off writes, but then an event must say that this occurrence is uncertain.
func (a *audit) stoppedAfterCrash(r *Request, o *Output) bool {
	doubted := slices.ContainsFunc(a.said.bySource[r], func(e *Event) bool { return e.Kind == Uncertain && e.Run <= o.Run })
	return !a.exactlyOnce && slices.ContainsFunc(a.exposed[r.Target], func(x exposure) bool {
		return (x.Kills || x.Cause != Harmless && doubted) && x.brokeOff(o) &&
			slices.ContainsFunc(a.rivals[r], func(rival *Request) bool { return rival.Timestamp <= x.caughtUp })
	})
}

// skippedAfterLoss reports whether a loss of Redis broke off the write, and its loop then went back to an earlier run and skipped this one.
func (a *audit) skippedAfterLoss(r *Request, o *Output) bool {
	wentBack := slices.ContainsFunc(a.copies[r], func(again *Output) bool { return again.Run < o.Run && again.Written > o.Written })
	return !a.exactlyOnce && r.MissedOnce && wentBack && slices.ContainsFunc(a.exposed[r.Target], func(x exposure) bool {
		return x.Cause == RedisLoss && x.brokeOff(o)
	})
}

// diedWaiting reports whether a crash came while the events topic was failing, and delivery had gone on without it.
func (a *audit) diedWaiting(o *Output) bool {
	return slices.ContainsFunc(a.faults, func(crash Fault) bool {
		return crash.Kills && o.Written <= crash.End && slices.ContainsFunc(a.faults, func(f Fault) bool {
			failing := f.hindered()
			if a.exactlyOnce {
				failing.To += troubleLasts
			}
			failing.From -= inFlight
			return f.Hindrance != Unhindered && failing.has(o.Written) && failing.has(crash.Start) && o.Written >= crash.Since-inFlight
		})
	})
}

// freedMemory reports whether a full Redis may have applied the request with no room for a note. A cancel has its verdict later.
func (a *audit) freedMemory(rival *Request) bool {
	return rival.Action != Cancel && a.metFullRedis(rival)
}

func (a *audit) metFullRedis(r *Request) bool {
	return slices.ContainsFunc(a.faults, func(f Fault) bool {
		return f.Full && r.Acked >= f.Since-timely && r.Timestamp <= f.End+inFlight
	})
}

// traceRepeat holds an event to the rule for a duplicate on the main target. After lost keys, both copies may come in the
// recovery: one from a note that was left, and one from the schedule that the rebuild brought back.
func (a *audit) traceRepeat(earlier, later *Event) {
	a.report.Events.Repeats++
	rebuilt := slices.ContainsFunc(a.faults, func(f Fault) bool { return f.Piecemeal && f.Start <= earlier.Written && later.Written <= f.Recovered })
	if a.exactlyOnce || !rebuilt && culpritAmong(a.exposed[Main], &Output{Written: earlier.Written}, &Output{Written: later.Written}, nil) < 0 {
		a.report.note(RepeatedEvent, "%s, and %s", earlier, later)
	}
}

// upsets reports whether the fault may cost the bridge its knowledge of what went, or of what it has said.
func (f *Fault) upsets() bool { return f.Cause != Harmless || f.Full }

// calm reports whether no such fault is near.
func (a *audit) calm(span Span) bool {
	return !slices.ContainsFunc(a.exposed[Main], func(x exposure) bool { return x.upsets() && span.overlaps(Span{x.from, x.caughtUp + inFlight}) })
}
