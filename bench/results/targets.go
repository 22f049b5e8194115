package results

import (
	"fmt"
	"math"
	"slices"
)

// The scenarios that targets are judged on.
const (
	Burst      = "burst"
	Asynq      = "asynq"
	Steady5k   = "steady-5k"
	Steady20k  = "steady-20k"
	Short5k    = "short-5k"
	Short20k   = "short-20k"
	IdleDev    = "idle-dev"
	BurstQuiet = "burst-no-events"
	BurstOnce  = "burst-once"
	SteadyOnce = "steady-once"
	Herd       = "herd"
	Idle       = "idle"
	Cancel     = "cancel"
	Million    = "million"
	Scale      = "scale"
	Rebuild    = "rebuild"
	Neighbour  = "neighbour"
	Takeover   = "takeover"
	BusyPair   = "takeover-busy"
)

// The figures that targets are judged on.
const (
	WholeLifeRate     = "whole-life rate"
	PendingBytes      = "Redis memory a pending message"
	PeakMemory        = "peak resident memory of the bridge"
	BridgeP99         = "bridge lateness p99"
	HopP99            = "hop lateness p99"
	LongestScript     = "longest script"
	LongestIntake     = "longest wait for a request to be stored during the drain"
	IdleCPU           = "CPU of bridge and Redis"
	MemoryLeft        = "share of the memory that is left at the end"
	Faults            = "lost, duplicated, early, altered or delivered though cancelled"
	FewCost           = "few pending: CPU of bridge and Redis a message"
	ManyCost          = "many pending: CPU of bridge and Redis a message"
	FewSpreadCost     = "few pending: CPU of Redis to store a message due within a day"
	ManySpreadCost    = "many pending: CPU of Redis to store a message due within a day"
	DevCPU            = "CPU of bridge dev"
	QuietP99          = "lateness p99 before the snapshots"
	SnapshotP99       = "lateness p99 during the snapshots"
	SnapshotScript    = "longest script during the snapshots"
	NeighbourLateness = "the other target's greatest lateness"
	TakeoverLateness  = "greatest lateness in any fault"
	FalseTakeovers    = "healthy instances taken for dead"
	FillRate          = "intake of all that is pending"
	RestoreRate       = "restore of all that is pending"
)

// PauseAfter names the figure of a rebuild after so many finished requests.
func PauseAfter(finished int) string { return "pause after " + number(float64(finished)) + " finished" }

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
	{"Whole-life rate without events, against Asynq", "×", ratio(BurstQuiet, WholeLifeRate, Asynq, WholeLifeRate), 10, 15, true},
	{"Whole-life rate, against Asynq", "×", ratio(Burst, WholeLifeRate, Asynq, WholeLifeRate), 8, 12, true},
	{"Whole-life rate exactly once, against Asynq", "×", ratio(BurstOnce, WholeLifeRate, Asynq, WholeLifeRate), 5, 10, true},
	{"p99 lateness at 5,000 a second, against the plain hop", "×", ratio(Steady5k, BridgeP99, Steady5k, HopP99), 2.5, 1.5, false},
	{"The same with delays of 1 s", "×", ratio(Short5k, BridgeP99, Short5k, HopP99), 2.5, 1.5, false},
	{"p99 lateness at 20,000 a second, against the plain hop", "×", ratio(Steady20k, BridgeP99, Steady20k, HopP99), 3, 1.5, false},
	{"The same with delays of 1 s", "×", ratio(Short20k, BridgeP99, Short20k, HopP99), 3, 1.5, false},
	{"Whole-life rate with events, against without", "×", ratio(Burst, WholeLifeRate, BurstQuiet, WholeLifeRate), 0.8, none, true},
	{"Whole-life rate exactly once, against at least once", "×", ratio(BurstOnce, WholeLifeRate, Burst, WholeLifeRate), 0.6, none, true},
	{"p99 lateness exactly once at 5,000 a second, against the transactional hop", "×", ratio(SteadyOnce, BridgeP99, SteadyOnce, HopP99), 3, none, false},
	{"Redis bytes a pending message, against Asynq", "×", ratio(Burst, PendingBytes, Asynq, PendingBytes), 0.68, 0.5, false},
	{"The bridge's resident memory, at its highest in any run", "MB", highestAnywhere(PeakMemory), 128, 64, false},
	{"CPU a message with 10,000,000 pending, against 1,000,000", "×", ratio(Scale, ManyCost, Scale, FewCost), 1.3, 1.1, false},
	{"Redis's CPU to store one, with due times spread over a day", "×", ratio(Scale, ManySpreadCost, Scale, FewSpreadCost), 1.4, 1.1, false},
	{"Longest script, with 1,000,000 due in one millisecond", "ms", summary(Herd, LongestScript, median), 15, 5, false},
	{"Longest wait for intake meanwhile", "ms", summary(Herd, LongestIntake, median), 1000, none, false},
	{"Greatest lateness of another target meanwhile", "ms", summary(Neighbour, NeighbourLateness, median), 500, none, false},
	{"Greatest lateness when an instance dies, freezes or is cut off, in the worst run", "ms", summary(Takeover, TakeoverLateness, slices.Max), 3000, none, false},
	{"Takeovers between two healthy instances under full load, in the worst run", "takeovers", summary(BusyPair, FalseTakeovers, slices.Max), 0, none, false},
	{"p99 lateness during a snapshot of 10,000,000, against before it", "×", ratio(Scale, SnapshotP99, Scale, QuietP99), 2, none, false},
	{"Longest script meanwhile", "ms", summary(Scale, SnapshotScript, median), 20, none, false},
	{"Rate of restoring them, against their intake", "×", ratio(Scale, RestoreRate, Scale, FillRate), 1, none, true},
	{"Pause of a rebuild after 3,000,000 finished, against 300,000", "×", ratio(Rebuild, PauseAfter(3_000_000), Rebuild, PauseAfter(300_000)), 2, none, false},
	{"CPU when idle, bridge and Redis together", "% of a core", summary(Idle, IdleCPU, median), 3, 1, false},
	{"CPU of an idle `bridge dev`", "% of a core", summary(IdleDev, DevCPU, median), 3, 1, false},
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
