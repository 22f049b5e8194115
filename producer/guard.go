package producer

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/instance"
	"github.com/delaybridge/delaybridge/internal/metrics"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	surveyInterval = 100 * time.Millisecond
	// blindAfter is a gap between surveys that means this process, or Redis, was not running.
	blindAfter = 2 * time.Second
	// timely is how long before the due time a cancel has to be readable.
	timely = time.Second
)

// guard decides when delivery stops waiting for a partition that makes no
// progress. It gives up on that partition alone: the others are still waited for.
type guard struct {
	*instance.Instance
	tenure                  shard.Tenure
	alerted                 chan struct{}
	stalledGauge, fullGauge prometheus.Gauge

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

func newGuard(in *instance.Instance, tenure shard.Tenure) *guard {
	return &guard{
		Instance: in, tenure: tenure, alerted: make(chan struct{}, 1),
		stalledGauge: in.Metrics.GuardBypassed.WithLabelValues("stalled"), fullGauge: in.Metrics.GuardBypassed.WithLabelValues("full"),
	}
}

// unguarded returns the time up to which shard n need not wait for its frontier.
func (g *guard) unguarded(n int) int64 {
	if g.Settings.CancelGuard == 0 || len(g.tenure.Watched) == 0 {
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
func (g *guard) alert() {
	select {
	case g.alerted <- struct{}{}:
	default:
	}
}

// run surveys the shards, but only for as long as a frontier is behind.
func (g *guard) run(ctx context.Context) {
	for g.Settings.CancelGuard > 0 {
		select {
		case <-ctx.Done():
			return
		case <-g.alerted:
		}
		for last, behind := time.Now(), true; behind && backoff.Sleep(ctx, surveyInterval); last = time.Now() {
			statuses, err := g.Store.Status(ctx, g.tenure.Shards...)
			// Without Kafka nothing could be delivered, and when it returns the
			// cancels sent meanwhile have to be read first.
			if err != nil || time.Since(last) > blindAfter || !g.tenure.Group.InTouch() {
				g.restart(g.tenure.Shards...)
				g.stalledGauge.Set(0)
				continue
			}
			behind = g.survey(statuses)
		}
		g.restart(g.tenure.Shards...)
	}
}

// survey reports whether any frontier is still behind.
func (g *guard) survey(statuses []shard.Status) (behind bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	stalled := make(map[entry.Source]bool)
	for i, status := range statuses {
		s := &g.shards[g.tenure.Shards[i]]
		if s.sightings == nil {
			s.sightings = make(map[entry.Source]sighting)
		}
		behind = behind || status.Frontier+timely.Milliseconds() < status.Now
		if status.Frontier < 0 {
			g.Nag.Info("delivery waits until the etf1 topics are read to their end")
			continue
		}

		givenUp, unguarded := false, shard.Never
		for _, watched := range g.tenure.Watched {
			times := status.Times[watched.Source]
			seen, known := s.sightings[watched.Source]
			if !known || seen.times != times {
				seen = sighting{times, time.Now()}
				s.sightings[watched.Source] = seen
			}
			limit := times.Frontier + timely.Milliseconds()
			if limit < status.Now && time.Since(seen.since) >= g.Settings.CancelGuard {
				givenUp, stalled[watched.Source] = true, true
			} else {
				unguarded = min(unguarded, limit)
			}
		}
		if s.unguarded = 0; givenUp {
			s.unguarded = unguarded
		}
	}

	g.stalledGauge.Set(metrics.Flag(len(stalled) > 0))
	if len(stalled) > 0 {
		g.Nag.Warn("intake has stalled for longer than BRIDGE_CANCEL_GUARD; delivering without the cancels that it may hold", zap.Int("partitions", len(stalled)))
	}
	return behind
}
