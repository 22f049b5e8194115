package checker

import "slices"

const (
	// inFlight is the longest that a write is taken to be on its way, or written but not yet recorded.
	inFlight = 3000
	// lastFewSeconds is how much finished work a loss of Redis may repeat.
	lastFewSeconds = 5000
)

// exposes reports whether the fault could make the bridge forget a write made at the given time.
func (f *Fault) exposes(written int64) bool {
	reach := int64(inFlight)
	if f.Cause == RedisLoss {
		reach = lastFewSeconds
	}
	return f.Cause != Harmless && f.Since-reach <= written && written <= f.End+inFlight
}

// explains reports whether the fault came between two copies of one delivery, and close to both.
func (f *Fault) explains(earlier, later *Output) bool {
	// A frozen or dead instance can only have held what was due by then.
	if (f.Cause == Crash || f.Cause == LongPause) && earlier.Due > f.Start+inFlight {
		return false
	}
	return f.exposes(earlier.Written) && f.Start <= later.Written && later.Written <= f.Recovered+inFlight
}

// traceDuplicates finds a fault for every extra copy. One fault accounts for one extra copy of a delivery.
func (a *audit) traceDuplicates(requests []Request) {
	for i := range requests {
		r := &requests[i]
		copies := a.copies[r]
		var spent []int
		for n := 1; n < len(copies); n++ {
			earlier, later := copies[n-1], copies[n]
			if earlier.Run != later.Run {
				spent = nil
				continue
			}
			a.report.Duplicates++
			culprit := a.culprit(earlier, later, spent)
			if culprit < 0 {
				a.report.note(UntracedDuplicate, "%s: run %d, due %d, written %d and %d", r, later.Run, later.Due, earlier.Written, later.Written)
				continue
			}
			spent = append(spent, culprit)
			fault := &a.faults[culprit]
			effect := a.report.Faults[fault.Kind]
			effect.Duplicates++
			effect.Reach = max(effect.Reach, fault.Since-earlier.Written)
		}
	}
}

func (a *audit) culprit(earlier, later *Output, spent []int) int {
	for i := range a.faults {
		if a.faults[i].explains(earlier, later) && !slices.Contains(spent, i) {
			return i
		}
	}
	return -1
}
