package identity

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// checkQuotes refuses to begin a namespace whose name an env file has left in quotes. One that holds
// data goes on, and so does one that Redis has lost.
func (c *check) checkQuotes(ctx context.Context, r record, mine Owner) error {
	name := c.settings.Namespace
	if !settings.IsQuoted(name) || r.owner != nil {
		return nil
	}
	held, err := readContents(ctx, c.store)
	if err != nil {
		return waitForRedis(err)
	}
	if len(held.tags) > 0 {
		return nil
	}
	commits, err := c.kafka.Commits(ctx, c.settings.Group)
	if err != nil {
		return waitForKafka(err)
	}
	bare := c.settings
	bare.Namespace = name[1 : len(name)-1]
	if len(commits) > 0 {
		if filled, err := isFilled(ctx, bare, mine); err != nil {
			return waitForRedis(err)
		} else if !filled {
			return nil
		}
	}
	return settings.Invalid("BRIDGE_NAMESPACE", fmt.Sprintf("%s is in quotes, which would make it another namespace than %s; remove them", name, bare.Namespace))
}

// isFilled is false also for a namespace that the Redis user may not read.
func isFilled(ctx context.Context, s settings.Settings, mine Owner) (bool, error) {
	store := delaystore.New(s)
	defer store.Close()
	held, err := readContents(ctx, store)
	if redis.IsPermissionError(err) {
		return false, nil
	}
	return err == nil && held.filledFrom(mine), err
}
