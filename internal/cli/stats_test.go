package cli

import (
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/admin"
)

func TestStatsGiveTheAgesOfSnapshotsAndUnsavedChanges(t *testing.T) {
	for want, snapshots := range map[string]admin.Snapshots{
		"snapshots none unsaved nothing": {ShardsWithout: 16},
		"is 1h30m old, and 2 of 16 shards have none unsaved changes of the last 1m1s; requests are kept for 1d": {
			ShardsWithout: 2, OldestAge: 5400_000, OldestUnsaved: 61_200, Retention: 86400_000,
		},
	} {
		var out strings.Builder
		err := writeStats(&out, &admin.Stats{Snapshots: snapshots})
		if got := strings.Join(strings.Fields(out.String()), " "); err != nil || !strings.Contains(got, want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}
