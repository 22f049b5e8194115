package loadgen

import (
	"math"
	"time"
)

// Report is the outcome of a run.
type Report struct {
	Load     Load
	Tally    Tally
	Lateness Lateness
	// Intake runs from the first request being sent to the last being stored in Redis. It is 0 if
	// Redis could not be watched.
	Intake time.Duration
	// Drain runs from the first due time to the last arrival at the consumer.
	Drain time.Duration
	// Overlapped says that messages fell due before intake ended, so each slowed the other.
	Overlapped bool
}

// IntakeRate is messages stored a second. Cancels add to the time and not to the count.
func (r Report) IntakeRate() float64 { return perSecond(r.Load.Count, r.Intake) }

// DrainRate is messages delivered a second.
func (r Report) DrainRate() float64 { return perSecond(r.Tally.Delivered, r.Drain) }

// WholeLifeRate is 1 / (1/intake + 1/drain), or 0 if either is unknown.
func (r Report) WholeLifeRate() float64 {
	intake, drain := r.IntakeRate(), r.DrainRate()
	if intake == 0 || drain == 0 {
		return 0
	}
	return 1 / (1/intake + 1/drain)
}

func perSecond(count int, elapsed time.Duration) float64 {
	if elapsed <= 0 {
		return 0
	}
	return float64(count) / elapsed.Seconds()
}

// Lateness holds, in ascending order, the microseconds from each due time to the arrival.
type Lateness []uint32

// Percentile returns the least lateness that p percent of the messages do not exceed.
func (l Lateness) Percentile(p float64) time.Duration {
	if len(l) == 0 {
		return 0
	}
	// The subtrahend keeps a rounding error from moving a whole rank up.
	rank := int(math.Ceil(p*float64(len(l))/100 - 1e-6))
	return time.Duration(l[min(max(rank, 1), len(l))-1]) * time.Microsecond
}
