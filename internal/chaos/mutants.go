//go:build chaos

package chaos

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/chaos/checker"
	"github.com/delaybridge/delaybridge/internal/testkit"
)

// mutant is the bridge with one safeguard cut out, and what the checker must then find.
type mutant struct {
	file, old, new string
	shows          checker.Violation
}

var mutants = map[string]mutant{
	// Delivery does not wait for intake.
	"guard": {"delaystore/lua/read.lua", "math.max(frontier + 1000, tonumber(ARGV[3]))", "now", checker.Uncancelled},
	// A write does not compare the checkpoint that it expects, so a loss of Redis goes unnoticed.
	"checkpoints": {"delaystore/lua/checkpoints.lua", "(found[i + 1] or '') ~= expected", "false", checker.Lost},
}

// source returns the mutated file.
func (m mutant) source(t *testing.T) []byte {
	t.Helper()
	original, err := os.ReadFile(filepath.Join(testkit.Root(), m.file))
	if err != nil {
		t.Fatal(err)
	}
	if found := strings.Count(string(original), m.old); found != 1 {
		t.Fatalf("%s holds %q %d times, not once; bring the mutant up to date", m.file, m.old, found)
	}
	return []byte(strings.Replace(string(original), m.old, m.new, 1))
}

// overlay makes the test kit build the mutant in place of the bridge. The checkout stays as it is.
func overlay(t *testing.T, name string) {
	t.Helper()
	m, known := mutants[name]
	if !known {
		t.Fatalf("there is no mutant %q; choose guard or checkpoints", name)
	}
	// The kit keeps a binary for each GOFLAGS, so a temporary folder would leave one behind every run.
	dir := filepath.Join(testkit.Root(), ".cache", "mutants", name)
	copyPath, overlayPath := filepath.Join(dir, filepath.Base(m.file)), filepath.Join(dir, "overlay.json")
	replacements, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{filepath.Join(testkit.Root(), m.file): copyPath}})
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err == nil {
		err = os.WriteFile(copyPath, m.source(t), 0o600)
	}
	if err == nil {
		err = os.WriteFile(overlayPath, replacements, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOFLAGS", strings.TrimSpace(os.Getenv("GOFLAGS")+" '-overlay="+overlayPath+"'"))
}
