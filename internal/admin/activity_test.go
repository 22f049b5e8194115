package admin

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/delaybridge/delaybridge/internal/traffic"
)

func reportOf(at int64, deliveries int, secondsLate float64) string {
	var m traffic.Meter
	for range deliveries {
		m.Lateness.Observe(secondsLate)
	}
	totals := m.Totals()
	text, _ := json.Marshal(report{At: at, Seconds: 2, Requests: 10, Lateness: totals.SpreadSince(new(traffic.Totals))})
	return string(text)
}

func TestTheInstancesReportsAddUp(t *testing.T) {
	const now = 1_000_000
	stats := Stats{Now: now}
	stats.addActivity([]string{
		reportOf(now-400_000, 1, 9999), // too old
		reportOf(now-100_000, 1000, 9999),
		reportOf(now-4000, 0, 0),
		reportOf(now-2000, 90, 0.092), reportOf(now-2000, 10, 153),
		reportOf(now, 1, 9999), // the other instance has yet to report
		"damaged", `{"at": 998000, "seconds": 2, "unguarded": true}`,
	})
	samples, lateness := stats.Activity, stats.Lateness
	if len(samples) != 3 || samples[1].LatenessP99 != nil || samples[2].Deliveries != 50 || samples[2].Requests != 10 {
		t.Errorf("got %+v", samples)
	}
	if !stats.unguarded || lateness.Deliveries != 100 || math.Abs(lateness.P50/92-1) > 0.1 || math.Abs(lateness.P99/153_000-1) > 0.1 {
		t.Errorf("got %+v", lateness)
	}
}
