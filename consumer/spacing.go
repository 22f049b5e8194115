package consumer

import (
	"context"
	"time"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	// fetchSpacing is the least time between fetches while no request is urgent.
	fetchSpacing = 25 * time.Millisecond
	// A request is urgent if it fires within urgentWithin, and others like it are
	// then expected for urgentFor.
	urgentWithin = 2 * fetchSpacing
	urgentFor    = time.Second
)

// spacing spaces the fetches of a steady flow. A broker answers as soon as it has
// one record, and a fetch and a script for every few requests would take the CPU
// that delivery needs to be on time. It costs the first urgent request up to fetchSpacing.
type spacing struct {
	began    time.Time
	urgentAt time.Time
	// These describe the last fetch.
	urgent, behind bool
}

func (c *spacing) saw(change shard.Change, now int64) {
	c.urgent = c.urgent || change.Kind == entry.Schedule && change.At < now+urgentWithin.Milliseconds()
}

// rest waits until the next fetch should begin.
func (c *spacing) rest(ctx context.Context) {
	if c.urgent {
		c.urgentAt = time.Now()
	}
	if wait := fetchSpacing - time.Since(c.began); wait > 0 && !c.behind && time.Since(c.urgentAt) > urgentFor {
		backoff.Sleep(ctx, wait)
	}
	c.began, c.urgent, c.behind = time.Now(), false, false
}
