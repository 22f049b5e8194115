package loadgen

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const storedPollInterval = 10 * time.Millisecond

var errIntakeStalled = errors.New("the requests are not being stored in Redis")

// receipts knows, for each shard and request partition, the offset after a run's last request.
// Checkpoints then tell exactly when the run is stored, whatever else the deployment is doing.
type receipts struct {
	mu   sync.Mutex
	ends [entry.Shards][]int64
}

func (r *receipts) note(published []kafkaio.Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range published {
		m := &published[i]
		ends := &r.ends[entry.ShardOf(string(idOf(m)))]
		for int(m.Partition) >= len(*ends) {
			*ends = append(*ends, 0)
		}
		(*ends)[m.Partition] = max((*ends)[m.Partition], m.Offset+1)
	}
}

// awaitStored polls one shard at a time, which costs Redis next to nothing. Sending must have ended.
func (r *receipts) awaitStored(ctx context.Context, store *delaystore.Store, topic kafkaio.Topic, patience time.Duration) error {
	tags := entry.TagsOf(topic.Name, topic.ID)
	for n, ends := range r.ends {
		lastBehind, movedAt := int64(-1), time.Now()
		for len(ends) > 0 {
			statuses, err := store.Status(ctx, n)
			behind := lastBehind
			if err == nil {
				behind = 0
				for partition, end := range ends {
					behind += max(0, end-shard.CheckpointOf(statuses[0].Checkpoints, tags, partition).Offset)
				}
			}
			if behind == 0 {
				break
			}
			if behind != lastBehind {
				lastBehind, movedAt = behind, time.Now()
			}
			if time.Since(movedAt) > patience {
				return errors.Join(fmt.Errorf("%w: no progress for %s", errIntakeStalled, patience), err)
			}
			if !backoff.Sleep(ctx, storedPollInterval) {
				return context.Cause(ctx)
			}
		}
	}
	return nil
}
