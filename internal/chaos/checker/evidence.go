package checker

import "slices"

// Races counts schedules by how their cancel or replacement met them. A run in which these are 0
// has not tested the promise about cancels.
type Races struct {
	// Timely ones had an occurrence that was sure to be stopped. The next three are among them.
	Timely int
	// Close ones were readable less than twice the promised second before it.
	Close int
	// CrossPartition ones came on another partition than the schedule.
	CrossPartition int
	// InFault ones were sent after a fault began, for an occurrence due before recovery.
	InFault int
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
			races.Close += count(margin < 2*timely)
			races.CrossPartition += count(stopper.Partition != r.Partition)
			races.InFault += count(slices.ContainsFunc(a.faults, func(f Fault) bool { return f.Start <= stopper.Timestamp && due <= f.Recovered }))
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
			a.report.Unshielded += count(a.culprit(&Output{Due: f.Start, Written: f.Start}, &Output{Written: f.Recovered}, nil) < 0)
		}
	}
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
