package producer

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	// Surveys are spaced by the guard's limit, since they take from an intake that is short of CPU already.
	leastSurveyInterval, longestSurveyInterval = 100 * time.Millisecond, 500 * time.Millisecond
	// blindAfter is a gap between surveys that means this process, or Redis, was not running.
	blindAfter = 2 * time.Second
)

// guard decides when delivery stops waiting for a partition that makes no
// progress. It gives up on that partition alone: the others are still waited for.
type guard struct {
	limit        time.Duration // BRIDGE_CANCEL_GUARD
	assignment   shard.Assignment
	status       func(context.Context, ...int) ([]shard.Status, error)
	setUnguarded func(bool)
	log          logging.Logger
	alerted      chan struct{}

	mu     sync.Mutex
	shards [entry.Shards]shardGuard
}

type shardGuard struct {
	sightings map[entry.Source]sighting
	unguarded int64
}

// sighting is a partition's times, and when they were first seen.
type sighting struct {
	times shard.Times
	since time.Time
}

// unguarded returns the time up to which shard n need not wait for its frontier.
func (g *guard) unguarded(n int) int64 {
	if g.limit == 0 || len(g.assignment.Watched) == 0 {
		return shard.Never
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.shards[n].unguarded
}

// restart begins the wait anew: the time so far was not intake's fault.
func (g *guard) restart(shards ...int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, n := range shards {
		g.shards[n] = shardGuard{}
	}
}

// alert says that a frontier is behind the clock.
func (g *guard) alert() { signal(g.alerted) }

// run surveys the shards, but only for as long as a frontier is behind.
func (g *guard) run(ctx context.Context) {
	for interval := min(max(g.limit/20, leastSurveyInterval), longestSurveyInterval); g.limit > 0; {
		select {
		case <-ctx.Done():
			return
		case <-g.alerted:
		}
		for last, behind := time.Now(), true; behind && backoff.Sleep(ctx, interval); last = time.Now() {
			statuses, err := g.status(ctx)
			// Without Kafka nothing could be delivered, and when it returns the
			// cancels sent meanwhile have to be read first.
			if err != nil || time.Since(last) > blindAfter || !g.assignment.Group.InTouch() || slices.ContainsFunc(statuses, stopsIntake) {
				g.restart(g.assignment.Shards...)
				g.setUnguarded(false)
				continue
			}
			behind = g.survey(statuses)
		}
		g.restart(g.assignment.Shards...)
	}
}

// stopsIntake reports whether every partition stands still for the shard's sake.
func stopsIntake(s shard.Status) bool { return s.Full || s.Rebuild != nil }

// survey reports whether any frontier is still behind.
func (g *guard) survey(statuses []shard.Status) (behind bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	stalled := make(map[entry.Source]bool)
	for _, n := range g.assignment.Shards {
		s, status := &g.shards[n], statuses[n]
		if s.sightings == nil {
			s.sightings = make(map[entry.Source]sighting)
		}
		behind = behind || shard.Allowed(status.Frontier) < status.Now
		if status.Frontier < 0 {
			g.log.Sampled.Info("delivery waits until the etf1 topics are read to their end")
			continue
		}

		givenUp, unguarded := false, shard.Never
		for _, watched := range g.assignment.Watched {
			times := status.Times[watched.Source]
			seen, known := s.sightings[watched.Source]
			if !known || seen.times != times {
				seen = sighting{times, time.Now()}
				s.sightings[watched.Source] = seen
			}
			limit := shard.Allowed(times.Frontier)
			if limit < status.Now && time.Since(seen.since) >= g.limit {
				givenUp, stalled[watched.Source] = true, true
			} else {
				unguarded = min(unguarded, limit)
			}
		}
		if s.unguarded = 0; givenUp {
			s.unguarded = unguarded
		}
	}

	g.setUnguarded(len(stalled) > 0)
	if len(stalled) > 0 {
		g.log.Sampled.Warn("intake has stalled for longer than BRIDGE_CANCEL_GUARD; delivering without the cancels that it may hold", zap.Int("partitions", len(stalled)))
	}
	return behind
}
