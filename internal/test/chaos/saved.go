//go:build chaos

package chaos

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/chaos/checker"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// keep saves the history and the instances' whole logs, since a violation is found long after it happened.
func (r *rig) keep(h checker.History) {
	dir := filepath.Join(kit.Root(), ".cache", "chaos", r.env.Name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		r.t.Fatal(err)
	}
	save := func(name string, data []byte) {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			r.t.Error(err)
		}
	}
	for i, n := range r.nodes {
		save(fmt.Sprintf("instance-%d.log", i), []byte(n.Log.String()))
	}
	history, err := json.Marshal(h)
	if err != nil {
		r.t.Fatal(err)
	}
	save("history.json", history)
	r.t.Logf("the history and the instances' logs are in %s", dir)
}

func loadHistory(t *testing.T, file string) (h checker.History) {
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &h)
	}
	if err != nil {
		t.Fatalf("read the history: %v", err)
	}
	return h
}
