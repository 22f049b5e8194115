package results

import (
	"fmt"
	"math"
	"slices"
)

// The scenarios that targets are judged on.
const (
	Burst     = "burst"
	Asynq     = "asynq"
	Steady5k  = "steady-5k"
	Steady20k = "steady-20k"
	Herd      = "herd"
	Idle      = "idle"
	Cancel    = "cancel"
	Million   = "million"
	Scale     = "scale"
)

// The figures that targets are judged on.
const (
	WholeLifeRate = "whole-life rate"
	PendingBytes  = "Redis memory a pending message"
	PeakMemory    = "peak resident memory of the bridge"
	BridgeP99     = "bridge lateness p99"
	HopP99        = "hop lateness p99"
	LongestScript = "longest script"
	LongestIntake = "longest wait for a request to be stored during the drain"
	IdleCPU       = "CPU of bridge and Redis"
	MemoryLeft    = "share of the memory that is left at the end"
	Faults        = "lost, duplicated, early, altered or delivered though cancelled"
	FewCost       = "few pending: CPU of bridge and Redis a message"
	ManyCost      = "many pending: CPU of bridge and Redis a message"
)

// reading takes a figure from the results, with the numbers that it came from if it is a ratio.
type reading func(Results) (value float64, detail string, measured bool)

// target is a figure with its thresholds. NaN stands for no threshold.
type target struct {
	title, unit    string
	read           reading
	must, aim      float64
	higherIsBetter bool
}

var none = math.NaN()

var targets = []target{
	{"Whole-life rate, against Asynq", "×", ratio(Burst, WholeLifeRate, Asynq, WholeLifeRate), 6, 10, true},
	{"p99 lateness at 5,000 a second, against the plain hop", "×", ratio(Steady5k, BridgeP99, Steady5k, HopP99), 3, 1.5, false},
	{"p99 lateness at 20,000 a second, against the plain hop", "×", ratio(Steady20k, BridgeP99, Steady20k, HopP99), none, 1.5, false},
	{"Redis bytes a pending message, against Asynq", "×", ratio(Burst, PendingBytes, Asynq, PendingBytes), 0.75, 0.55, false},
	{"The bridge's resident memory, at its highest in any run", "MB", highestAnywhere(PeakMemory), 128, 64, false},
	{"CPU a message with 10,000,000 pending, against 1,000,000", "×", ratio(Scale, ManyCost, Scale, FewCost), 1.3, 1.1, false},
	{"Longest script, with 1,000,000 due in one millisecond", "ms", summary(Herd, LongestScript, median), 50, 10, false},
	{"Longest wait for intake meanwhile", "ms", summary(Herd, LongestIntake, median), 1000, none, false},
	{"CPU when idle, bridge and Redis together", "% of a core", summary(Idle, IdleCPU, median), 3, 1, false},
	{"Faults with 95% of 1,000,000 cancelled, in the worst run", "messages", summary(Cancel, Faults, slices.Max), 0, none, false},
	{"Redis memory not given back afterwards", "%", summary(Cancel, MemoryLeft, median), 5, none, false},
	{"Faults among 1,000,000 end to end, in the worst run", "messages", summary(Million, Faults, slices.Max), 0, none, false},
}

// summary gives nothing for a scenario that failed: a speed that breaks a promise does not count.
func summary(scenario, figure string, summarise func([]float64) float64) reading {
	return func(r Results) (float64, string, bool) {
		s := r[scenario]
		if s == nil || len(s.runs(figure)) == 0 || s.Failure != "" && figure != Faults {
			return 0, "", false
		}
		value := summarise(s.runs(figure))
		return value, "", s.Failure == "" || value > 0
	}
}

func ratio(scenario, figure, baseScenario, baseFigure string) reading {
	return func(r Results) (float64, string, bool) {
		value, _, measured := summary(scenario, figure, median)(r)
		base, _, baseMeasured := summary(baseScenario, baseFigure, median)(r)
		return value / base, number(value) + " / " + number(base), measured && baseMeasured
	}
}

func highestAnywhere(figure string) reading {
	return func(r Results) (highest float64, where string, measured bool) {
		for name, scenario := range r {
			if runs := scenario.runs(figure); len(runs) > 0 && slices.Max(runs) > highest {
				highest, where, measured = slices.Max(runs), "in "+name, true
			}
		}
		return highest, where, measured
	}
}

func (t target) row(r Results) []string {
	value, detail, measured := t.read(r)
	judge := func(threshold float64) string {
		switch {
		case math.IsNaN(threshold):
			return ""
		case !measured:
			return fmt.Sprint(threshold)
		case t.higherIsBetter && value >= threshold, !t.higherIsBetter && value <= threshold:
			return fmt.Sprint(threshold, ": met")
		}
		return fmt.Sprint(threshold, ": **missed**")
	}
	figure := "not measured"
	if measured {
		figure = number(value) + " " + t.unit
	}
	if measured && detail != "" {
		figure += " (" + detail + ")"
	}
	return []string{t.title, figure, judge(t.must), judge(t.aim)}
}
