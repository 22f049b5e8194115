package consumer

import (
	"sync/atomic"
	"time"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// progress works out a partition's frontier and horizon from its fetches.
type progress struct {
	stable milestones // last stable offsets: what could be read
	whole  milestones // high watermarks: those and what open transactions hide

	// In a backlog the horizon is judged by the oldest timestamp of the last two
	// fetches, so that a record dated in the future does not move it.
	oldest, oldestBefore int64
	estimate             int64

	throttled int64
}

func (p *progress) times() shard.Times {
	return shard.Times{Frontier: p.stable.reached, Horizon: max(p.whole.reached, p.estimate), Throttled: p.throttled}
}

// saw takes a record's timestamp. A producer's may be out of order by up to slack.
func (p *progress) saw(record *kafkaio.Record, slack time.Duration) {
	timestamp := record.Timestamp
	if !record.BrokerTime {
		timestamp -= slack.Milliseconds()
	}
	if timestamp = max(timestamp, 1); p.oldest == 0 || timestamp < p.oldest {
		p.oldest = timestamp
	}
}

// fetched ends a fetch that began at noted and has been read up to next.
func (p *progress) fetched(noted, next int64, f *kafkaio.Fetched) {
	p.stable.pass(milestone{noted, f.LastStable}, next)
	p.whole.pass(milestone{noted, f.HighWatermark}, next)
	if p.estimate = 0; p.oldest == 0 {
		return
	}
	if next < f.LastStable {
		p.estimate = min(p.oldest, p.oldestBefore, noted)
	}
	p.oldest, p.oldestBefore = 0, p.oldest
}

// milestone says that a partition ended at an offset, or before it, at a time.
type milestone struct{ time, offset int64 }

// milestones remembers where the log ended at earlier times, so that a reader
// that is always a little behind still moves on.
type milestones struct {
	ahead   []milestone
	reached int64
}

func (m *milestones) pass(latest milestone, next int64) {
	const most, spacing = 1024, 100
	if latest.offset < 0 {
		return // the broker did not say
	}
	if next >= latest.offset {
		m.ahead, m.reached = m.ahead[:0], latest.time
		return
	}
	for len(m.ahead) > 0 && next >= m.ahead[0].offset {
		m.ahead, m.reached = m.ahead[1:], m.ahead[0].time
	}
	if n := len(m.ahead); n == 0 || n < most && latest.time-m.ahead[n-1].time >= spacing {
		m.ahead = append(m.ahead, latest)
	}
}

const (
	skewTombstones = 50_000
	skewLead       = time.Minute
	// skewDelay slows a partition without stopping it, which the cancel guard would take for a stall.
	skewDelay = time.Second
)

// skewLimiter keeps partitions abreast in a long backlog. A tombstone stays until the
// slowest partition passes it, so one that raced ahead would fill Redis with them.
type skewLimiter struct {
	slowest atomic.Int64 // the horizon to wait for; 0 while there is no need
	last    int64
	movedAt time.Time
}

// update is called by intake alone.
func (p *skewLimiter) update(horizon, tombstones int64) {
	if horizon != p.last {
		p.last, p.movedAt = horizon, time.Now()
	}
	// A partition that has stopped is not worth waiting for.
	if tombstones < skewTombstones || time.Since(p.movedAt) > 5*time.Second {
		horizon = 0
	}
	p.slowest.Store(horizon)
}

func (p *skewLimiter) ahead(horizon int64) bool {
	slowest := p.slowest.Load()
	return slowest > 0 && horizon > slowest+skewLead.Milliseconds()
}
