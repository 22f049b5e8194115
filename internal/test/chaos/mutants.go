//go:build chaos

package chaos

import (
	"os"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/chaos/checker"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// mutant is the bridge with one safeguard cut out, and what the checker must then find.
type mutant struct {
	kit.Mutant
	shows checker.Violation
}

var mutants = map[string]mutant{
	// Delivery does not wait for intake.
	"guard": {kit.Mutant{File: "delaystore/lua/read.lua", Old: "math.min(now + take(), allowed)", New: "now + take()"}, checker.Uncancelled},
	// A write does not compare the checkpoint that it expects, so a loss of Redis goes unnoticed.
	"checkpoints": {kit.Mutant{File: "delaystore/lua/checkpoints.lua", Old: "(found[i + 1] or '') ~= expected", New: "false"}, checker.Lost},
	// A rebuild passes over every snapshot and reads the log alone, which shows only once retention has passed.
	"snapshots": {kit.Mutant{File: "internal/snapshot/rebuild.go", Old: `if m.Flaw == "" {`, New: "if false {"}, checker.Lost},
	// A shard's new owner does not finish what the journal names. It takes exactly-once delivery.
	"journal": {kit.Mutant{File: "internal/journal/replay.go", Old: "range record.Names {", New: "range record.Names[:0] {"}, checker.UntracedDuplicate},
	// A window of delay-unique-for lets the repeats in.
	"windows": {kit.Mutant{File: "delaystore/lua/windows.lua", Old: "local ignored = shutsOut(found, new, opens)", New: "local ignored = false"}, checker.Unignored},
	// A verdict passes over what went while its request was being stored, so a cancel that lost the race is said to have won.
	"events": {kit.Mutant{File: "internal/entry/note.go", Old: "for len(in.Src) > 0 && in.Ok() {", New: "for false {"}, checker.FalseStop},
}

// overlay makes the test kit build the mutant in place of the bridge. The checkout stays as it is.
func overlay(t *testing.T, name string) {
	t.Helper()
	m, known := mutants[name]
	if !known {
		t.Fatalf("there is no mutant %q; choose guard, checkpoints, snapshots, journal, windows or events", name)
	}
	t.Setenv("GOFLAGS", strings.TrimSpace(os.Getenv("GOFLAGS")+" '"+m.Overlay(t)+"'"))
}
