package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/statetopic"
)

// checkTimeout is how long shards that have lost data stay open while the state topic does not answer.
const checkTimeout = 3 * time.Second

// Check is for intake, before it reads the log into shards that may have lost data. It closes those that need
// their snapshots, and then returns ErrRebuilding. Lost says which are known to have lost some.
func (k *Keeper) Check(ctx context.Context, a shard.Assignment, statuses []shard.Status, lost [entry.Shards]bool) error {
	patient, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	snapshots, failure := k.state.Snapshots(patient)
	if errors.Is(failure, entry.ErrNewerFormat) {
		return failure
	}
	starts := sync.OnceValue(func() map[entry.Source]int64 { return k.readStarts(patient, a) })

	var held int64
	for _, s := range snapshots {
		held += s.Newest().Entries
	}
	var result error
	for n := range statuses {
		switch status := &statuses[n]; {
		case status.Rebuild != nil:
		case failure != nil && lost[n], failure == nil && needs(status, snapshots[n], held, starts):
			// Closed, it delivers nothing that has since been cancelled, however long its owner has to wait.
			if err := k.store.Distrust(ctx, n, false); err != nil {
				return err
			}
			result = shard.ErrRebuilding
		case failure != nil && len(status.Checkpoints) == 0:
			result = cmp.Or(result, fmt.Errorf("read the state topic, which may have snapshots: %w", failure))
		}
	}
	return result
}

// needs reports whether the log alone may not bring a shard up to its newest snapshot, or would take longer than
// loading the entries that all snapshots hold.
func needs(status *shard.Status, snapshots statetopic.Snapshots, held int64, starts func() map[entry.Source]int64) bool {
	behind := shortfall(status, snapshots.Newest())
	// Retention need only outlast two snapshots, so what lies before both may go in the middle of the replay.
	usable := slices.DeleteFunc(slices.Clone(snapshots), func(m statetopic.Manifest) bool { return m.Flaw != "" })
	if behind != nil && len(usable) > 1 && shortfall(status, usable[1]) != nil {
		return true
	}
	var replay int64
	for source, missing := range behind {
		checkpoint := status.Checkpoints[source]
		if start, retained := starts()[source]; !checkpoint.Known || !retained || checkpoint.Offset < start {
			return true
		}
		replay += missing
	}
	return replay > held
}

// shortfall returns by how many offsets a shard is behind a snapshot that it has not been weighed against, or nil.
func shortfall(status *shard.Status, m statetopic.Manifest) (missing map[entry.Source]int64) {
	if status.Saved.ID == m.ID {
		return nil
	}
	for source, saved := range m.Checkpoints {
		if now := status.Checkpoints[source]; !now.Known || now.Offset < saved.Offset {
			if missing == nil {
				missing = make(map[entry.Source]int64)
			}
			missing[source] = saved.Offset - now.Offset
		}
	}
	return missing
}
