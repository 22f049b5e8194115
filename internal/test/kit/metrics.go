package kit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics is one reading of /metrics. A histogram shows as its _bucket, _sum and _count series.
type Metrics model.Vector

// Metrics reads /metrics, waiting for the bridge to answer.
func (b *Bridge) Metrics() Metrics {
	b.t.Helper()
	var body string
	Retry(b.t, "/metrics", func(context.Context) (err error) {
		_, body, err = b.Get("/metrics")
		return err
	})
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(body))
	must(b.t, err, "parse /metrics")
	samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
	must(b.t, err, "read the samples of /metrics")
	return Metrics(samples)
}

// AwaitMetric waits until the Sum of the series satisfies the condition, and returns that sum.
func (b *Bridge) AwaitMetric(condition func(float64) bool, name string, labels ...string) float64 {
	b.t.Helper()
	var sum float64
	Retry(b.t, fmt.Sprintf("%s%q", name, labels), func(context.Context) error {
		series := b.Metrics().Select(name, labels...)
		// A misspelt name must not pass for a metric that is zero.
		if len(series) == 0 {
			return fmt.Errorf("there is no %s", name)
		}
		if sum = series.Sum(name); !condition(sum) {
			return fmt.Errorf("it is %v", sum)
		}
		return nil
	})
	return sum
}

// Exactly is a condition for AwaitMetric.
func Exactly(want float64) func(float64) bool { return func(got float64) bool { return got == want } }

// AtLeast is a condition for AwaitMetric.
func AtLeast(want float64) func(float64) bool { return func(got float64) bool { return got >= want } }

// Select returns the series of a metric that have the given labels, as names and values in turn.
func (m Metrics) Select(name string, labels ...string) Metrics {
	labels = append([]string{model.MetricNameLabel, name}, labels...)
	return slices.DeleteFunc(slices.Clone(m), func(sample *model.Sample) bool {
		for pair := range slices.Chunk(labels, 2) {
			if string(sample.Metric[model.LabelName(pair[0])]) != pair[1] {
				return true
			}
		}
		return false
	})
}

// Sum adds up the series that Select finds.
func (m Metrics) Sum(name string, labels ...string) float64 {
	var sum float64
	for _, sample := range m.Select(name, labels...) {
		sum += float64(sample.Value)
	}
	return sum
}
