package operator

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/metrics"
)

const (
	sampleInterval = 2 * time.Second
	keptSamples    = int(5 * time.Minute / sampleInterval)
)

// Sample is what one instance did in the moments before At. Lateness is nil if it delivered nothing.
type Sample struct {
	At          Instant  `json:"at"`
	Requests    float64  `json:"requests_per_second"`
	Deliveries  float64  `json:"deliveries_per_second"`
	LatenessP50 *float64 `json:"lateness_p50_ms,omitempty"`
	LatenessP99 *float64 `json:"lateness_p99_ms,omitempty"`
}

// activity is the recent past of this process, so that a page that has just opened has a chart.
type activity struct {
	mu           sync.Mutex
	recent       []Sample
	guardGivenUp bool
}

// reading is the metrics at one moment.
type reading struct {
	at       time.Time
	requests float64
	lateness *dto.Histogram
}

// Watch samples a running bridge's metrics for Stats, until ctx ends.
func (o *Operator) Watch(ctx context.Context, m *metrics.Metrics) {
	for last := read(m); backoff.Sleep(ctx, sampleInterval); {
		next := read(m)
		o.activity.add(next.since(last), valueOf(m.GuardBypassed.WithLabelValues("stalled")).GetGauge().GetValue() > 0)
		last = next
	}
}

func read(m *metrics.Metrics) reading {
	r := reading{at: time.Now(), lateness: valueOf(m.Lateness).GetHistogram()}
	for _, result := range []string{"succeeded", "failed"} {
		r.requests += valueOf(m.Offsets.WithLabelValues(result)).GetCounter().GetValue()
	}
	return r
}

func valueOf(metric prometheus.Metric) *dto.Metric {
	value := new(dto.Metric)
	_ = metric.Write(value) // the library's own metrics never fail
	return value
}

func (r reading) since(earlier reading) Sample {
	seconds := r.at.Sub(earlier.at).Seconds()
	delivered := float64(r.lateness.GetSampleCount() - earlier.lateness.GetSampleCount())
	sample := Sample{At: Instant(r.at.UnixMilli()), Requests: tenths((r.requests - earlier.requests) / seconds), Deliveries: tenths(delivered / seconds)}
	if delivered > 0 {
		sample.LatenessP50, sample.LatenessP99 = new(r.latenessAt(0.5*delivered, earlier)), new(r.latenessAt(0.99*delivered, earlier))
	}
	return sample
}

// latenessAt estimates the milliseconds of the delivery of that rank, as Prometheus would.
func (r reading) latenessAt(rank float64, earlier reading) float64 {
	var lower, below float64
	for i, bucket := range r.lateness.GetBucket() {
		upper, within := bucket.GetUpperBound()*1000, float64(bucket.GetCumulativeCount()-earlier.lateness.GetBucket()[i].GetCumulativeCount())
		if within >= rank {
			return tenths(lower + (upper-lower)*(rank-below)/(within-below))
		}
		lower, below = upper, within
	}
	return lower
}

func tenths(x float64) float64 { return math.Round(10*x) / 10 }

func (a *activity) add(s Sample, guardGivenUp bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.recent, a.guardGivenUp = append(a.recent[max(0, len(a.recent)+1-keptSamples):], s), guardGivenUp
}

func (a *activity) samples() []Sample {
	a.mu.Lock()
	defer a.mu.Unlock()
	return append([]Sample{}, a.recent...)
}

func (a *activity) unguarded() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.guardGivenUp
}
