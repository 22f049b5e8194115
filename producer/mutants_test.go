//go:build faults

package producer

import (
	"os/exec"
	"regexp"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestTheSimulationCatchesPlantedFaults(t *testing.T) {
	for _, planted := range []struct{ name, file, old, new, finding string }{
		{"what was read ahead goes at once", "order.go", "case d.sendAt > now:", "case d.sendAt > now+40:", "is early"},
		{"the main lane overtakes what is set aside", "order.go", "&& sh.aside[d.fallback] &&", "&& false &&", "out of order"},
		{"nothing waits for a loop's next occurrence", "order.go", "loop.Again <= d.fireAt", "false", "out of order"},
		{"the producer may write after a pause", "scheduler.go", "s.out.writeUntil = until", "continue", "had lost its shard"},
		{"a failed batch counts as written", "failure.go", "d.state = dropped", "s.finish(d, delivered)", "is lost|out of order"},
		{"a loop catches up past what is unread", "catchup.go", "limit = min(limit, p.read.Unread[d.Lane]-1)", "limit = through", "out of order"},
		{"a pause is not passed on", "policy.go", "s.policies.Merge(e.policies)", "s.policies.Merge(nil)", "paused target|over the limit"},
		{"a permit can be used again", "policy.go", "run.First+run.Spacing(), run.Count-1", "run.First, run.Count", "over the limit"},
		{"a crash leaves no doubt", "scheduler.go", "c.Crashed || c.Unowned && everWorked, c.Unsure", "c.Unowned && everWorked, c.Unsure", "denies it"},
		{"a handover passes no doubt on", "scheduler.go", "max(sh.unsure, inherited)", "sh.unsure", "denies it|said to be cancelled"},
		{"stopping does not wait for what is in flight", "scheduler.go", "s.out.done = idle ||", "s.out.done = true ||", "duplicate"},
		{"a verdict does not wait for what is in flight", "events.go", "tooLate || d.state != dropped", "false", "said to be cancelled"},
		{"a fault leaves no verdict in doubt", "events.go", "e.Due != 0 && sh.mayHaveSent(note.Schedule, e.Due)", "false", "said to be cancelled"},
		{"a former owner commits past the fence", "replays.go", "if journal.Follows(j.Offset, offset) {", "if offset > j.Offset {", "duplicate"},
		{"a commit with no answer counts as aborted", "transactions.go", "s.lose(s.shard(record.Shard))", "_ = record", "duplicate"},
		{"a commit with no answer counts as made", "transactions.go", "		if e.err != nil {\n			s.settle", "		if false {\n			s.settle", "is lost|out of order|has the verdicts"},
		{"the journal's position passes what is in hand", "replays.go", "from.Offset = min(from.Offset, d.journaledFrom)", "continue", "duplicate"},
		{"what is stored after a replay is not doubted", "polling.go", "doubts: sh.journal.doubts,", "", "duplicate"},
	} {
		t.Run(planted.name, func(t *testing.T) {
			overlay := kit.Mutant{File: "producer/" + planted.file, Old: planted.old, New: planted.new}.Overlay(t)
			out, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", overlay, "-run", "KeepsThePromises", ".", "-seeds=6000").CombinedOutput()
			found := regexp.MustCompile(`seed \d+: .*(` + planted.finding + `).*`).Find(out)
			if t.Logf("%s", found); found == nil {
				t.Errorf("the simulation did not find %q:\n%.600s", planted.finding, out)
			}
		})
	}
}
