package traffic

import (
	"math"
	"testing"
)

func TestAQuantileIsWithinATwentieth(t *testing.T) {
	for seconds := 0.001; seconds < 3e8; seconds *= 1.37 {
		var m Meter
		m.Lateness.Observe(1e9)
		earlier := m.Totals()
		for range 98 {
			m.Lateness.Observe(seconds / 10)
		}
		m.Lateness.Observe(seconds)
		m.Lateness.Observe(seconds)
		later := m.Totals()
		spread := later.SpreadSince(&earlier)
		if p50, p99 := spread.Quantile(0.5), spread.Quantile(0.99); math.Abs(10*p50/seconds-1) > 0.05 || math.Abs(p99/seconds-1) > 0.05 {
			t.Errorf("for %g s and a tenth of that, got %g and %g", seconds, p99, p50)
		}
	}
}
