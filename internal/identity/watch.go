package identity

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

const (
	commitPollInterval = time.Second
	// expiryMargin is how late a coordinator may be in dropping a dead member.
	expiryMargin = 2 * time.Second
)

// groupWatch learns from outside a group whether its members are dead, alive or working. A dead
// one leaves when its session ends. One that is cut off from Redis stays, but its commits stand still.
type groupWatch struct {
	members       []Member
	since, polled time.Time
	commits       map[kafkaio.TopicPartition]kafkaio.Commit
	// worked adds up the intervals in which the commits moved.
	worked time.Duration
}

// observe starts afresh when the members change.
func (w *groupWatch) observe(ctx context.Context, client *kafkaio.Client, g group) error {
	if w.since.IsZero() || !slices.Equal(w.members, g.members) {
		*w = groupWatch{members: g.members, since: time.Now()}
	}
	// The commits of an anonymous member say nothing of the others.
	if g.anonymous > 0 || time.Since(w.polled) < commitPollInterval {
		return nil
	}
	commits, err := client.Commits(ctx, g.name)
	if err != nil {
		return err
	}
	if w.commits != nil && !maps.Equal(w.commits, commits) {
		w.worked += commitPollInterval
	}
	w.commits, w.polled = commits, time.Now()
	return nil
}

// alive reports whether the members are known not to be all dead.
func (w *groupWatch) alive() bool {
	return w.worked > 0 || slices.ContainsFunc(w.members, func(m Member) bool {
		return time.Since(w.since) > time.Duration(m.SessionTimeout)*time.Millisecond+expiryMargin
	})
}
