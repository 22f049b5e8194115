package admin

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/traffic"
)

const (
	// Every instance reports at the same multiples of sampleInterval, by Redis's clock, so that their figures add up.
	sampleInterval = 2 * time.Second
	// reportsTake is how long a sample waits for all of them.
	reportsTake    = 700 * time.Millisecond
	activityPeriod = 5 * time.Minute
	latenessPeriod = time.Minute
)

// Sample is what the deployment did in the moments before At. Lateness is nil if it delivered nothing.
type Sample struct {
	At          Instant  `json:"at"`
	Requests    float64  `json:"requests_per_second"`
	Deliveries  float64  `json:"deliveries_per_second"`
	LatenessP50 *float64 `json:"lateness_p50_ms,omitempty"`
	LatenessP99 *float64 `json:"lateness_p99_ms,omitempty"`
}

// Lateness is that of the deployment's deliveries in the last Period, in milliseconds.
type Lateness struct {
	Period     int64   `json:"period_ms"`
	Deliveries uint64  `json:"deliveries"`
	P50        float64 `json:"p50_ms"`
	P99        float64 `json:"p99_ms"`
}

// Process is what only a running bridge knows of itself.
type Process struct {
	ID     string
	Totals func() traffic.Totals
	// Unguarded reports whether delivery has stopped waiting for a stalled partition.
	Unguarded func() bool
}

// report is what one instance did in the Seconds before At.
type report struct {
	At        int64          `json:"at"`
	Seconds   float64        `json:"seconds"`
	Requests  uint64         `json:"requests,omitempty"`
	Lateness  traffic.Spread `json:"lateness,omitempty"`
	Unguarded bool           `json:"unguarded,omitempty"`
}

// ReportActivity reports on a running bridge for Stats, until ctx ends.
func (a *Admin) ReportActivity(ctx context.Context, p Process) {
	last, lastAt := p.Totals(), time.Now()
	for {
		now := a.store.Now()
		at := now.Add(sampleInterval / 4).Truncate(sampleInterval).Add(sampleInterval)
		if !backoff.Sleep(ctx, at.Sub(now)) {
			return
		}
		next, nextAt := p.Totals(), time.Now()
		text, _ := json.Marshal(report{
			At: at.UnixMilli(), Seconds: nextAt.Sub(lastAt).Seconds(), Requests: next.Succeeded + next.Failed - last.Succeeded - last.Failed,
			Lateness: next.SpreadSince(&last), Unguarded: p.Unguarded(),
		})
		_ = a.store.Activity(activityPeriod).Set(ctx, fmt.Sprint(at.Unix(), " ", p.ID), text) // an outage is a gap in the charts
		last, lastAt = next, nextAt
	}
}

// addActivity leaves out the moments of which no instance has reported.
func (s *Stats) addActivity(reports []string) {
	byTime := make(map[int64][]report)
	for _, text := range reports {
		var r report
		if json.Unmarshal([]byte(text), &r) != nil || r.Seconds <= 0 {
			continue
		}
		if age := time.Duration(int64(s.Now)-r.At) * time.Millisecond; reportsTake <= age && age <= activityPeriod {
			byTime[r.At] = append(byTime[r.At], r)
		}
	}
	s.Activity = []Sample{}
	lately := make(traffic.Spread)
	for _, at := range slices.Sorted(maps.Keys(byTime)) {
		var requests, deliveries float64
		spread := make(traffic.Spread)
		for _, r := range byTime[at] {
			requests, deliveries = requests+float64(r.Requests)/r.Seconds, deliveries+float64(r.Lateness.Count())/r.Seconds
			spread.Add(r.Lateness)
			s.unguarded = s.unguarded || r.Unguarded && int64(s.Now)-at < 2*sampleInterval.Milliseconds()
		}
		sample := Sample{At: Instant(at), Requests: tenths(requests), Deliveries: tenths(deliveries)}
		if len(spread) > 0 {
			sample.LatenessP50, sample.LatenessP99 = new(millisAt(spread, 0.5)), new(millisAt(spread, 0.99))
		}
		if s.Activity = append(s.Activity, sample); int64(s.Now)-at <= latenessPeriod.Milliseconds() {
			lately.Add(spread)
		}
	}
	if len(lately) > 0 {
		s.Lateness = &Lateness{latenessPeriod.Milliseconds(), lately.Count(), millisAt(lately, 0.5), millisAt(lately, 0.99)}
	}
}

func millisAt(s traffic.Spread, share float64) float64 { return tenths(1000 * s.Quantile(share)) }

func tenths(x float64) float64 { return math.Round(10*x) / 10 }
