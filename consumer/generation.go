package consumer

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const outOfTouchAfter = 3 * time.Second

// generation is one member's part in the group between two rebalances.
type generation struct {
	*member
	memberID   string
	id         int
	leads      bool
	subscribed []string // known to the leader only
	partitions map[string][]int
	share      share

	confirmed atomic.Pointer[time.Time]
	restored  restoredMarks
}

func (g *generation) touch() { g.confirmed.Store(new(time.Now())) }

// InTouch implements shard.Group. Not every answer will do: one may say that the shards are another's.
func (g *generation) InTouch() bool { return time.Since(*g.confirmed.Load()) < outOfTouchAfter }

// Confirm implements shard.Group with a heartbeat.
func (g *generation) Confirm(ctx context.Context) error {
	err := g.heartbeat(ctx, g.id, g.memberID)
	if err == nil {
		g.touch()
	}
	return err
}

func (g *generation) assignment() shard.Assignment {
	assignment := shard.Assignment{Shards: g.share.Shards, Alone: g.share.Members == 1, Group: g, Topics: make(map[entry.TopicTag]string)}
	for _, topic := range g.share.Topics {
		assignment.Topics[topic.source(0).Topic] = topic.Name
		for partition := range topic.Partitions {
			assignment.Watched = append(assignment.Watched, shard.Watched{Source: topic.source(partition), Takeover: topic.ETF1})
		}
	}
	return assignment
}
