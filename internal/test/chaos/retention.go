//go:build chaos

package chaos

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

const (
	retentionInterval = 500 * time.Millisecond
	// shortLog is how far back the log reaches when snapshots keep their pace.
	shortLog = 2 * snapshotEvery
)

// retention is the shortest that promise 1 allows: a request is deleted as soon as two snapshots of
// every shard have it. It goes on through the faults, as Kafka's own would.
type retention struct {
	env       *kit.Env
	archive   *archive
	manifests *manifests

	mu     sync.Mutex
	starts offsets
}

func startRetention(t *testing.T, env *kit.Env, a *archive, m *manifests) *retention {
	r := &retention{env: env, archive: a, manifests: m}
	var passing sync.WaitGroup
	passing.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(retentionInterval) {
			r.pass(t.Context())
		}
	})
	t.Cleanup(passing.Wait)
	return r
}

func (r *retention) pass(ctx context.Context) {
	saved, read, starts := r.manifests.savedBelow(), r.archive.readBelow(), r.logStarts()
	var below kadm.Offsets
	for partition := range saved {
		if offset := min(saved[partition], read[partition]); offset > starts[partition] {
			below.AddOffset(r.env.Requests, int32(partition), offset, -1)
		}
	}
	deleted, _ := r.env.Admin.DeleteRecords(ctx, below) // the broker may be down; the next pass tries again
	r.mu.Lock()
	defer r.mu.Unlock()
	deleted.Each(func(d kadm.DeleteRecordsResponse) {
		if d.Err == nil {
			r.starts[d.Partition] = d.LowWatermark
		}
	})
}

// awaitShortLog lets snapshots catch up after a recovery, so that the next loss of Redis depends on them.
// On a machine too busy for that it gives up, and the report shows what the loss proved.
func (r *retention) awaitShortLog() {
	for deadline := time.Now().Add(shortLog); time.Now().Before(deadline); time.Sleep(retentionInterval / 5) {
		if now()-r.archive.oldestOf(r.logStarts()) <= shortLog.Milliseconds() {
			return
		}
	}
}

// logStarts returns the offsets below which the requests are surely deleted.
func (r *retention) logStarts() offsets {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.starts
}
