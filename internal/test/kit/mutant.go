package kit

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Mutant is the checkout with one piece of one file changed, to show that a test would notice.
type Mutant struct{ File, Old, New string }

// Overlay returns the go command's flag that builds the mutant. The checkout stays as it is.
func (m Mutant) Overlay(t testing.TB) string {
	t.Helper()
	path := filepath.Join(Root(), m.File)
	original, err := os.ReadFile(path)
	must(t, err, "read the file to mutate")
	if found := strings.Count(string(original), m.Old); found != 1 {
		t.Fatalf("%s holds %q %d times, not once; bring the mutant up to date", m.File, m.Old, found)
	}
	// The kit keeps a binary for each GOFLAGS, so a temporary folder would leave one behind every run.
	dir := filepath.Join(Root(), ".cache", "mutants", fmt.Sprintf("%.6x", sha256.Sum256([]byte(m.File+m.Old+m.New))))
	copyPath, overlayPath := filepath.Join(dir, filepath.Base(m.File)), filepath.Join(dir, "overlay.json")
	replacements, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{path: copyPath}})
	must(t, err, "encode the overlay")
	must(t, os.MkdirAll(dir, 0o700), "make the mutant's folder")
	must(t, os.WriteFile(copyPath, []byte(strings.Replace(string(original), m.Old, m.New, 1)), 0o600), "write the mutant")
	must(t, os.WriteFile(overlayPath, replacements, 0o600), "write the overlay")
	return "-overlay=" + overlayPath
}
