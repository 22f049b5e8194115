package entry_test

import (
	"strconv"
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/parse/resume"
)

func TestNoProducerCanNameAWindow(t *testing.T) {
	shards := make(map[int]bool)
	for i := range 200 {
		id := []string{"", "{tag", "{w}u", "{W}u"}[i%4] + strconv.Itoa(i)
		n := entry.ShardOf(id)
		shards[n] = true
		own, imported := entry.WindowID(id), entry.ImportWindowID(id, resume.Origin{Source: "requests/0/1"})
		if entry.ShardOf(own) == n || entry.ShardOf(imported) == n {
			t.Errorf("a producer's %q or %q would be stored in shard %d too", own, imported, n)
		}
		if got, isWindow := entry.WindowOf(n, own); !isWindow || got != id {
			t.Errorf("the window of %q is read as that of %q, %t", id, got, isWindow)
		}
		for _, other := range []string{id, imported} {
			if _, isWindow := entry.WindowOf(n, other); isWindow {
				t.Errorf("%q is taken for a producer's window", other)
			}
		}
	}
	if len(shards) != entry.Shards {
		t.Errorf("only %d shards were tried", len(shards))
	}
}
