// Package results keeps the benchmark's figures, judges them against the targets and presents them.
package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"
)

// Results holds the latest outcome of each scenario, by name.
type Results map[string]*Scenario

// Scenario is the outcome of all the runs of one scenario.
type Scenario struct {
	Description string    `json:"description"`
	Command     string    `json:"command"`
	Machine     string    `json:"machine"`
	Finished    time.Time `json:"finished"`
	Seconds     float64   `json:"seconds"`
	// Failure is why the scenario did not finish, or which promise was broken.
	Failure string `json:"failure,omitempty"`

	Figures []*Figure `json:"figures"`
	Phases  []*Phase  `json:"phases,omitempty"`
	Curves  []*Curve  `json:"curves,omitempty"`
}

// Figure is one quantity, as each run measured it.
type Figure struct {
	Name string    `json:"name"`
	Unit string    `json:"unit"`
	Runs []float64 `json:"runs"`
}

// Phase is where the time went in one part of a scenario.
type Phase struct {
	Name string `json:"name"`
	Runs []Cost `json:"cpu_us_per_message"`
	// Commands are of the last run.
	Commands []Command `json:"commandstats"`
}

// Cost is CPU time a message in microseconds, which is also seconds for a million messages.
type Cost struct {
	Bridge float64 `json:"bridge"`
	Redis  float64 `json:"redis"`
	Kafka  float64 `json:"kafka"`
	Load   float64 `json:"load"`
}

// Command is what Redis spent on one command during a phase.
type Command struct {
	Name             string  `json:"name"`
	Calls            int64   `json:"calls"`
	MicrosPerMessage float64 `json:"us_per_message"`
}

// Curve is lateness in milliseconds at each of CurvePercentiles, as each run measured it.
type Curve struct {
	Name string      `json:"name"`
	Runs [][]float64 `json:"runs"`
}

// Add records one run's value of a figure.
func (s *Scenario) Add(name, unit string, value float64) {
	figure := findOrAdd(&s.Figures, &Figure{Name: name, Unit: unit}, func(f *Figure) bool { return f.Name == name })
	figure.Runs = append(figure.Runs, value)
}

// AddPhase records one run of a phase.
func (s *Scenario) AddPhase(name string, cost Cost, commands []Command) {
	phase := findOrAdd(&s.Phases, &Phase{Name: name}, func(p *Phase) bool { return p.Name == name })
	phase.Runs, phase.Commands = append(phase.Runs, cost), commands
}

// AddCurve records one run's lateness.
func (s *Scenario) AddCurve(name string, percentile func(percent float64) time.Duration) {
	var points []float64
	for _, percent := range CurvePercentiles() {
		points = append(points, Milliseconds(percentile(percent)))
	}
	curve := findOrAdd(&s.Curves, &Curve{Name: name}, func(c *Curve) bool { return c.Name == name })
	curve.Runs = append(curve.Runs, points)
}

// Milliseconds keeps the fraction.
func Milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func findOrAdd[T any](list *[]*T, fresh *T, matches func(*T) bool) *T {
	if at := slices.IndexFunc(*list, matches); at >= 0 {
		return (*list)[at]
	}
	*list = append(*list, fresh)
	return fresh
}

func (s *Scenario) runs(figure string) []float64 {
	for _, f := range s.Figures {
		if f.Name == figure {
			return f.Runs
		}
	}
	return nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func medianOf[T any](runs []T, value func(T) float64) float64 {
	var values []float64
	for _, run := range runs {
		values = append(values, value(run))
	}
	return median(values)
}

// Read returns the results saved at path, or none if there is no such file.
func Read(path string) (Results, error) {
	results := Results{}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return results, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &results)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return results, nil
}

// Merge replaces one scenario in the file at path, and keeps the others.
func Merge(path, name string, scenario *Scenario) error {
	results, err := Read(path)
	if err != nil {
		return err
	}
	results[name] = scenario
	text, err := json.MarshalIndent(results, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}
