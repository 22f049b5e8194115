// Package traffic counts what one instance has stored and delivered. The metrics and the console's
// charts are both drawn from it.
package traffic

import (
	"slices"
	"sync"
	"sync/atomic"
)

// LatenessBounds are the upper bounds of the lateness buckets, in seconds.
var LatenessBounds = [...]float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60, 300, 3600}

// Meter is safe for concurrent use. Its zero value is ready.
type Meter struct {
	// Succeeded counts offsets that were applied, and Failed those stored as dead letters.
	Succeeded, Failed atomic.Uint64
	Lateness          Lateness
}

// Lateness is a histogram of deliveries.
type Lateness struct {
	mu sync.Mutex
	// buckets ends with one for what is beyond every bound.
	buckets [len(LatenessBounds) + 1]uint64
	steps   [steps]uint64
	seconds float64
}

// Observe counts a delivery that was so many seconds late.
func (l *Lateness) Observe(seconds float64) {
	bucket, _ := slices.BinarySearch(LatenessBounds[:], seconds)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.buckets[bucket]++
	l.steps[stepOf(seconds)]++
	l.seconds += seconds
}

// Totals are a Meter's counts since the process started.
type Totals struct {
	Succeeded, Failed uint64
	Delivered         uint64
	// Within holds how many deliveries were no later than each of LatenessBounds.
	Within [len(LatenessBounds)]uint64
	// LateSeconds is the sum of all lateness.
	LateSeconds float64
	steps       [steps]uint64
}

// Totals reads the meter.
func (m *Meter) Totals() Totals {
	m.Lateness.mu.Lock()
	defer m.Lateness.mu.Unlock()
	t := Totals{Succeeded: m.Succeeded.Load(), Failed: m.Failed.Load(), LateSeconds: m.Lateness.seconds, steps: m.Lateness.steps}
	for i, count := range m.Lateness.buckets {
		if t.Delivered += count; i < len(t.Within) {
			t.Within[i] = t.Delivered
		}
	}
	return t
}
