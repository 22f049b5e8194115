package admin

import (
	"context"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/backup"
	"github.com/delaybridge/delaybridge/internal/shard"
)

func isPolicy(line backup.Line) bool { return line.Item != nil && line.Item.Kind == backup.KindPolicy }

// applyPolicies returns once every instance obeys them. A failure ends the import, or a paused target's messages would go.
func (j *importJob) applyPolicies(ctx context.Context, batch []backup.Line) error {
	var imported shard.Policies
	for _, line := range batch {
		if !isPolicy(line) {
			continue
		}
		policy, err := line.Item.Policy(j.store.Now().UnixMilli())
		if err == nil {
			err = j.checkSteerable(ctx, line.Item.Target, shard.Backlog{})
		}
		if err != nil {
			j.refuse(line.Number, err)
			continue
		}
		imported, _ = imported.Merge(shard.Policies{line.Item.Target: policy})
	}
	if len(imported) == 0 {
		return nil
	}
	var changed shard.Policies
	if _, err := j.steer(ctx, func(present shard.Policies) shard.Policies {
		_, changed = present.Merge(imported)
		return imported
	}); err != nil {
		return err
	}
	if j.Sent.Policies += len(changed); len(changed) > 0 && !backoff.Sleep(ctx, shard.PolicyDelay) {
		return ctx.Err()
	}
	return nil
}
