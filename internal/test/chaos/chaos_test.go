//go:build chaos

package chaos

import (
	"cmp"
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/test/chaos/checker"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

var flags = bindOptions(flag.CommandLine)

func TestPromisesHoldUnderChaos(t *testing.T) {
	o := *flags
	if o.history != "" {
		t.Skip("-history takes the place of a run")
	}
	if o.requests < 1 || o.faults < 1 || o.duration < time.Second {
		t.Fatal("a run needs a request, a fault and a second at least")
	}
	if o.mutant != "" {
		overlay(t, o.mutant)
	}
	// A burst on a busy machine leaves a long backlog.
	kit.Patience = 3 * time.Minute
	t.Logf("seed %d: %d requests and %d faults over %s, %s", o.seed, o.requests, o.faults, o.duration, o.delivery)

	r := startRig(t, o)
	var history checker.History
	t.Cleanup(func() {
		if t.Failed() || o.keep {
			r.keep(history)
		}
	})
	history = run(t, r, o)
	report := checker.Check(history)
	t.Logf("seed %d:\n%s", o.seed, report)

	if o.mutant != "" {
		if want := mutants[o.mutant].shows; report.Violations[want] == 0 {
			t.Errorf("with the mutant %q, the checker found no message %s", o.mutant, want)
		}
		return
	}
	for violation, count := range report.Violations {
		t.Errorf("%s: %d", violation, count)
	}
	for _, line := range r.falseAlarms(history.Faults) {
		t.Errorf("an instance reported a loss that no fault inflicted: %s", line)
	}
	requireSubstance(t, o, r, report)
}

func run(t *testing.T, r *rig, o options) checker.History {
	lagging := startLaggards(r, o)
	traffic := startLoad(t, r.env, o)

	h := checker.History{ExactlyOnce: o.delivery == "exactly-once", HasEvents: true}
	began, dealt := time.Now(), 0
	// By then schedules have piled up and fallen due, and even the first loss of Redis needs the snapshots.
	kit.Eventually(t, "retention to pass the first requests", func() bool {
		starts := r.retention.logStarts()
		return slices.Min(starts[:]) > 0
	})
	for _, b := range planFaults(o.seed, o.faults) {
		time.Sleep(time.Until(began.Add(o.duration * time.Duration(dealt) / time.Duration(o.faults))))
		release := func() {}
		if b.losesRedis() {
			r.retention.awaitShortLog()
			release = lagging.keepOne()
		}
		if b.copyRedis {
			r.copyRedis()
		}
		h.Faults, dealt = append(h.Faults, r.strike(b, traffic)...), dealt+len(b.blows)
		release()
	}

	var err error
	if h.Requests, err = traffic.finish(); err != nil {
		t.Fatalf("a request was not acknowledged: %v", err)
	}
	lagging.finish(&h)
	r.drain()
	readHistory(t, r.env, r.requests, &h)
	h.Drops = r.timesOf(eventsDropped)
	return h
}

// requireSubstance fails a run that kept the promises only because nothing put them to the test.
func requireSubstance(t *testing.T, o options, r *rig, report checker.Report) {
	atLeast := func(what string, got, want int) {
		if got < max(1, want) {
			t.Errorf("the run proves too little: %d %s, and it takes %d", got, what, max(1, want))
		}
	}
	atLeast("requests", report.Requests, o.requests)
	atLeast("occurrences owed", report.Owed, o.requests/3)
	atLeast("deliveries checked for order", report.Ordered, o.requests/4)
	atLeast("dead letters", report.DeadLetters, o.requests/1000)
	atLeast("cancels that were only just timely", report.Races.Close, o.requests/100)
	atLeast("timely cancels on another partition", report.Races.CrossPartition, o.requests/100)
	atLeast("timely cancels sent and due within a fault", report.Races.InFault, o.requests/1000)
	atLeast("schedules stopped by a timely cancel-all", report.Races.ByLabel, o.requests/200)
	atLeast("last-second cancels that won", report.Races.Won, o.requests/1000)
	atLeast("last-second cancels that lost", report.Races.Lost, o.requests/10_000)
	atLeast("repeats that must be ignored", report.Repeats.Ignored, o.requests/100)
	atLeast("of those in a fault", report.Repeats.InFault, o.requests/1000)
	atLeast("repeats that must count", report.Repeats.Admitted, o.requests/200)
	atLeast("harmless faults with no other fault to blame", report.Unshielded, report.Harmless/4)
	atLeast("faults that met live traffic", report.Total().Live, o.faults*3/4)
	atLeast("schedules of deleted requests that outlived a loss of Redis", report.Total().Outlived, o.requests/1000)
	atLeast("loops among them", report.Total().OutlivedLoops, o.requests/10_000)

	atLeast("outputs with delayed-fire", report.Jittered, o.requests/1000)
	atLeast("deliveries with delayed-last", report.LastRuns, o.requests/1000)
	atLeast("deliveries held by a pause", report.Pauses.Held, o.requests/1000)
	atLeast("faults that met a pause", report.Pauses.Faults, o.faults/5)
	atLeast("overdue schedules stopped in a pause", report.StoppedInPause, o.requests/10_000)
	atLeast("deliveries held by a failing target", report.Outages.Held, o.requests/1000)
	atLeast("faults that met a failing target", report.Outages.Faults, o.faults/5)
	atLeast("seconds that reached the limit with no fault to blame", report.Limit.Reached, o.faults/20)
	atLeast("faults after which the limit was reached", report.Limit.Faults, o.faults/10)
	atLeast("deliveries that could have expired", report.Expiry.Delivered, o.requests/200)
	atLeast("expired letters that are sure", report.Expiry.Letters-report.Expiry.Unsure, o.requests/2000)
	atLeast("expired letters in a fault", report.Expiry.InFault, o.requests/5000)

	events := report.Events
	atLeast("delivered events", events.ByKind[checker.Delivered], o.requests/5)
	atLeast("dead-lettered events", events.ByKind[checker.DeadLettered], o.requests/500)
	atLeast("cancelled events", events.ByKind[checker.Cancelled], o.requests/50)
	atLeast("replaced events", events.ByKind[checker.Replaced], o.requests/50)
	atLeast("not-pending events", events.ByKind[checker.NotPending], o.requests/500)
	atLeast("ignored events", events.ByKind[checker.Ignored], o.requests/100)
	atLeast("events that say a last-second request won", events.Raced, o.requests/100)
	atLeast("cancels owed exactly one event", events.CalmCancels, o.requests/500)
	atLeast("outputs owed exactly one event", events.CalmOutputs, o.requests/100)

	planned, losses := make(map[string]int), 0
	for _, b := range planFaults(o.seed, o.faults) {
		if b.losesRedis() {
			losses++
		}
		for _, blow := range b.blows {
			planned[blow.name]++
		}
	}
	// Each of the two is kept through every other loss.
	if losses >= 1 {
		atLeast("losses of Redis that a pause outlasted", report.Pauses.RedisLosses, losses/4)
		atLeast("uncertain events", events.ByKind[checker.Uncertain], losses)
	}
	if losses >= 2 {
		atLeast("losses of Redis that a failing target outlasted", report.Outages.RedisLosses, losses/4)
	}
	for _, kind := range faultKinds {
		if planned[kind.name] == 0 {
			continue
		}
		effect := cmp.Or(report.Faults[kind.name], new(checker.Effect))
		atLeast("of "+kind.name+" that met their moment", effect.Count, planned[kind.name])
		if kind.cause == checker.RedisLoss {
			atLeast("deliveries of deleted requests after "+kind.name, effect.Outlived, 1)
		}
		switch kind.name {
		case redisFull:
			atLeast("timely cancels sent and due while Redis was full", effect.Stopped, o.requests/10_000)
		case laneLost:
			// Otherwise falseAlarms may be looking for a text that the bridge no longer logs.
			atLeast("reports of deleted keys", len(r.timesOf(keysDeleted)), 1)
		}
	}
}

// TestASavedHistory lets a change to the checker be tried in seconds.
func TestASavedHistory(t *testing.T) {
	if flags.history == "" {
		t.Skip("it takes -history")
	}
	if report := checker.Check(loadHistory(t, flags.history)); len(report.Violations) > 0 {
		t.Errorf("\n%s", report)
	} else {
		t.Logf("\n%s", report)
	}
}

func TestMutantsStillApply(t *testing.T) {
	for _, m := range mutants {
		m.Overlay(t)
	}
}
