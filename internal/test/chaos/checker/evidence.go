package checker

import "slices"

// Races counts schedules by how their cancel or replacement met them. A run in which these are 0
// has not tested the promise about cancels.
type Races struct {
	// Timely ones had an occurrence that was sure to be stopped. The next four are among them.
	Timely int
	// Close ones were readable less than twice the promised second before it.
	Close int
	// CrossPartition ones came on another partition than the schedule.
	CrossPartition int
	// InFault ones were sent after a fault began, for an occurrence due before recovery.
	InFault int
	// ByLabel ones were a cancel-all.
	ByLabel int
	// Won and Lost came within the last second, where either outcome is right.
	Won, Lost int
}

// measureRace looks at the first occurrence that was still ahead when the stopper was acknowledged.
func (a *audit) measureRace(r, stopper *Request) {
	races := &a.report.Races
	for run := 1; run <= r.runs(); run++ {
		due := r.due(run)
		switch margin := due - stopper.Acked; {
		case margin < 0:
			continue
		case margin < timely && a.delivered(r, run):
			races.Lost++
		case margin < timely:
			races.Won++
		default:
			races.Timely++
			races.ByLabel += count(stopper.Action == CancelAll)
			races.Close += count(margin < 2*timely)
			races.CrossPartition += count(stopper.Partition != r.Partition)
			races.InFault += count(slices.ContainsFunc(a.faults, func(f Fault) bool { return f.Start <= stopper.Timestamp && due <= f.Recovered }))
			for _, f := range a.faults {
				a.report.Faults[f.Kind].Stopped += count(f.Start <= stopper.Timestamp && due <= f.End)
			}
		}
		return
	}
}

// measureFaults counts the faults that met live traffic: requests and deliveries just before their
// burst, and schedules that were accepted before the fault and delivered after it.
func (a *audit) measureFaults(h History) {
	requested, written := make([]int64, len(h.Requests)), make([]int64, len(h.Outputs))
	pending := make([]bool, len(a.faults))
	for i := range h.Outputs {
		written[i] = h.Outputs[i].Written
	}
	for i := range h.Requests {
		r := &h.Requests[i]
		requested[i] = r.Timestamp
		for n := range a.faults {
			if !pending[n] && r.Acked < a.faults[n].Start {
				copies := a.copies[r]
				pending[n] = len(copies) > 0 && copies[0].Written > a.faults[n].End
			}
		}
	}
	slices.Sort(requested)
	slices.Sort(written)
	for n, f := range a.faults {
		live := pending[n] && anyWithin(requested, f.Since-timely, f.Since) && anyWithin(written, f.Since-timely, f.Since)
		a.report.Faults[f.Kind].Live += count(live)
		if f.Cause == Harmless {
			a.report.Harmless++
			a.report.Unshielded += count(culpritAmong(a.exposed[Main], &Output{Due: f.Start, Written: f.Start}, &Output{Written: f.Recovered}, nil) < 0)
		}
	}
}

// measureRetention counts, for each loss of Redis, the schedules that the log could not have given back.
func (a *audit) measureRetention(requests []Request) {
	for _, f := range a.faults {
		if f.Cause != RedisLoss || f.LogStarts == nil {
			continue
		}
		effect := a.report.Faults[f.Kind]
		for i := range requests {
			r := &requests[i]
			if r.Offset >= f.LogStarts[r.Partition] || r.due(r.runs()) <= f.End {
				continue
			}
			copies := a.copies[r]
			if slices.ContainsFunc(copies, func(o *Output) bool { return o.Due > f.End }) {
				effect.Outlived++
				effect.OutlivedLoops += count(copies[0].Written < f.Start)
			}
		}
	}
}

// Holds counts the pauses, or the outages, that held deliveries back while the main target got its own.
type Holds struct {
	Count int
	// Held counts the deliveries that were due in one, and written after it.
	Held int
	// Faults counts the faults that one met, and RedisLosses the losses of Redis that one outlasted, with the recovery.
	Faults, RedisLosses int
}

func (a *audit) measureHolds(spans []Span, target Target, outputs []Output) (holds Holds) {
	own := deliveriesTo(target, outputs)
	ownTimes, mainTimes := timesOf(own), timesOf(deliveriesTo(Main, outputs))
	var effective []Span
	for _, span := range spans {
		held := 0
		for _, o := range own {
			held += count(span.has(o.Due) && o.Written >= span.To)
		}
		if from := span.From + policyDelay; held > 0 && anyWithin(mainTimes, from, span.To-1) && !anyWithin(ownTimes, from, span.To-1) {
			effective, holds.Held = append(effective, span), holds.Held+held
		}
	}
	holds.Count = len(effective)
	for _, f := range a.faults {
		holds.Faults += count(slices.ContainsFunc(effective, Span{f.Start, f.Recovered}.overlaps))
		holds.RedisLosses += count(f.Cause == RedisLoss && slices.ContainsFunc(effective, func(s Span) bool { return s.From <= f.Start && f.Recovered <= s.To }))
	}
	return holds
}

func deliveriesTo(target Target, outputs []Output) (deliveries []*Output) {
	for i := range outputs {
		if o := &outputs[i]; o.Target == target && o.isDelivery() {
			deliveries = append(deliveries, o)
		}
	}
	return deliveries
}

// timesOf returns when the outputs were written, in order.
func timesOf(outputs []*Output) []int64 {
	times := make([]int64, len(outputs))
	for i, o := range outputs {
		times[i] = o.Written
	}
	slices.Sort(times)
	return times
}

func anyWithin(sorted []int64, from, to int64) bool {
	at, _ := slices.BinarySearch(sorted, from)
	return at < len(sorted) && sorted[at] <= to
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}
