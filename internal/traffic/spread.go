package traffic

import (
	"maps"
	"math"
	"slices"
)

const (
	// Each step is a tenth wider than the last, so its middle is within a twentieth of all that it counts.
	stepGrowth = 1.1
	// firstStep is in seconds. The last step begins after more than ten years.
	firstStep, steps = 0.0001, 310
)

var logOfGrowth = math.Log(stepGrowth)

// Spread counts deliveries by steps of lateness that are finer than the metric's buckets. Empty steps are absent.
type Spread map[int]uint64

func stepOf(seconds float64) int {
	return min(int(math.Log(max(seconds/firstStep, 1))/logOfGrowth), steps-1)
}

// SpreadSince returns that of the deliveries between two readings.
func (t *Totals) SpreadSince(earlier *Totals) Spread {
	spread := make(Spread)
	for step, count := range t.steps {
		if count > earlier.steps[step] {
			spread[step] = count - earlier.steps[step]
		}
	}
	return spread
}

// Add counts the other's deliveries too.
func (s Spread) Add(other Spread) {
	for step, count := range other {
		s[step] += count
	}
}

// Count returns the number of deliveries.
func (s Spread) Count() (total uint64) {
	for _, count := range s {
		total += count
	}
	return total
}

// Quantile returns the seconds within which that share of the deliveries went, or 0 if there are none.
func (s Spread) Quantile(share float64) float64 {
	left := share * float64(s.Count())
	for _, step := range slices.Sorted(maps.Keys(s)) {
		if left -= float64(s[step]); left <= 0 {
			return firstStep * math.Pow(stepGrowth, float64(step)+0.5)
		}
	}
	return 0
}
