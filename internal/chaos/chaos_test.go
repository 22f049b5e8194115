//go:build chaos

package chaos

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/chaos/checker"
	"github.com/delaybridge/delaybridge/internal/testkit"
)

var flags = bindOptions(flag.CommandLine)

// warmUp lets schedules pile up and fall due before the first fault.
const warmUp = 4 * time.Second

func TestPromisesHoldUnderChaos(t *testing.T) {
	o := *flags
	if o.requests < 1 || o.faults < 1 || o.duration < time.Second {
		t.Fatal("a run needs a request, a fault and a second at least")
	}
	if o.mutant != "" {
		overlay(t, o.mutant)
	}
	// A rebuild late in the run reads the whole request topic.
	testkit.Patience = 3 * time.Minute
	t.Logf("seed %d: %d requests and %d faults over %s", o.seed, o.requests, o.faults, o.duration)

	report := checker.Check(run(t, o))
	t.Logf("seed %d:\n%s", o.seed, report)

	if o.mutant != "" {
		if want := mutants[o.mutant].shows; report.Violations[want] == 0 {
			t.Errorf("with the %s off, the checker found no message %s", o.mutant, want)
		}
		return
	}
	for violation, count := range report.Violations {
		t.Errorf("%s: %d", violation, count)
	}
	requireSubstance(t, o, report)
}

func run(t *testing.T, o options) checker.History {
	r := startRig(t)
	t.Cleanup(func() { keepLogs(t, r) })
	traffic := startLoad(t, r.env, o)

	var faults []checker.Fault
	began := time.Now()
	for _, b := range planFaults(o.seed, o.faults) {
		time.Sleep(time.Until(began.Add(max(warmUp, o.duration*time.Duration(len(faults))/time.Duration(o.faults)))))
		if b.snapshot {
			r.snapshot = r.redis.Snapshot()
		}
		faults = append(faults, r.strike(b, traffic)...)
	}

	acked, err := traffic.finish()
	if err != nil {
		t.Fatalf("a request was not acknowledged: %v", err)
	}
	r.drain()
	return readHistory(t, r.env, acked, faults)
}

// requireSubstance fails a run that kept the promises only because nothing put them to the test.
func requireSubstance(t *testing.T, o options, report checker.Report) {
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
	atLeast("last-second cancels that won", report.Races.Won, o.requests/1000)
	atLeast("last-second cancels that lost", report.Races.Lost, o.requests/10_000)
	atLeast("harmless faults with no other fault to blame", report.Unshielded, report.Harmless/4)
	atLeast("faults that met live traffic", report.Total().Live, o.faults*3/4)
}

// keepLogs saves the instances' whole logs, since a violation is found long after it happened.
func keepLogs(t *testing.T, r *rig) {
	if !t.Failed() {
		return
	}
	dir := filepath.Join(testkit.Root(), ".cache", "chaos", r.env.Name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	for i, n := range r.nodes {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("instance-%d.log", i)), []byte(n.Log.String()), 0o600); err != nil {
			t.Error(err)
		}
	}
	t.Logf("the instances' logs are in %s", dir)
}

func TestMutantsStillApply(t *testing.T) {
	for _, m := range mutants {
		m.source(t)
	}
}
