package producer

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/broker"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/instance"
	"github.com/delaybridge/delaybridge/internal/metrics"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	// patience is how long a failing partition is retried in place, keeping
	// its order and holding its shards, before its messages are put back.
	patience = 2 * time.Second
	// A put-back entry waits half as long as it has been failing, within these limits.
	shortestRetry = 250 * time.Millisecond
	longestRetry  = 30 * time.Second
	maxErrorBytes = 300
)

// parcel is a due item on its way to Kafka.
type parcel struct {
	*shard.Item
	read   int // its place in the pass
	fireAt int64
	// waitUntil is fireAt for a parcel that was read ahead, and otherwise 0.
	waitUntil int64
	// following is a loop's next occurrence, if followsAt is not 0.
	following entry.Progress
	followsAt int64
}

// finish marks the occurrence as done with, whether delivered or dead-lettered.
func (p *parcel) finish() {
	if p.Again = p.followsAt; p.Again != 0 {
		p.Progress = p.following
	}
}

// courier publishes parcels, and decides from the result what becomes of each.
type courier struct {
	*instance.Instance
	publisher *broker.Publisher

	mu                     sync.Mutex
	failingSince, failedAt time.Time // of an outage that no success has ended
	failure                error
}

func newCourier(in *instance.Instance) *courier {
	return &courier{Instance: in, publisher: in.Kafka.NewPublisher(broker.PublisherOptions{
		Compression: in.Settings.Compression, Patience: patience, CreateMissing: in.Dev, Now: in.Store.Now,
	})}
}

// carry calls settled, from several goroutines, with the indexes of parcels
// whose Again and Progress are final, and returns when all are.
func (c *courier) carry(ctx context.Context, parcels []parcel, settled func([]int)) {
	if len(parcels) == 0 {
		return
	}
	messages := c.pack(parcels)
	c.publisher.Stream(ctx, messages, func(indexes []int) {
		now := c.Store.Now()
		var letters []letter
		var counters *metrics.Deliveries
		var countersOf string
		var outage error
		delivered := false
		for _, i := range indexes {
			p, m := &parcels[i], &messages[i]
			if p.isLetter() {
				letters = append(letters, letter{parcel: p, message: *m, sent: true})
				continue
			}
			if counters == nil || countersOf != p.Target {
				counters, countersOf = c.Metrics.Target(p.Target), p.Target
			}
			switch {
			case m.Err == nil:
				delivered = true
				counters.Delivered.Inc()
				c.delivered(p, m, now)
			case c.hopeless(p, m.Err, now.UnixMilli()):
				letters = append(letters, letter{parcel: p, message: c.undeliverable(p, m)})
			default:
				if counters.Retried.Inc(); broker.Judge(m.Err) == broker.Transient {
					outage = m.Err
				}
				c.putBack(p, m.Topic, m.Err, now.UnixMilli())
			}
		}
		c.noteOutage(delivered, outage)
		c.post(ctx, letters)
		settled(indexes)
	})
}

func (c *courier) delivered(p *parcel, m *broker.Message, now time.Time) {
	lateness := max(0, now.Sub(time.UnixMilli(max(p.fireAt, p.Arrival))))
	c.Metrics.Lateness.Observe(lateness.Seconds())
	if c.Dev {
		c.Log.Info("delivered", zap.String("target", p.Target), zap.Int32("partition", m.Partition), zap.String("id", p.ID),
			zap.Int64("run", p.Run), zap.Int("bytes", len(p.Value)), zap.Duration("late", lateness.Round(100*time.Microsecond)))
	}
	p.finish()
}

// hopeless reports whether a failure is one that only a dead letter can end.
func (c *courier) hopeless(p *parcel, err error, now int64) bool {
	switch broker.Judge(err) {
	case broker.Refused:
		return true
	case broker.Missing:
		if p.MissingSince == 0 {
			p.MissingSince = now
		}
		return now-p.MissingSince >= c.Settings.RetryFor.Milliseconds()
	default:
		// An outage of any length dead-letters nothing, nor counts toward it.
		p.MissingSince = 0
		return false
	}
}

// putBack reschedules a parcel, so that it holds up no other.
func (c *courier) putBack(p *parcel, topic string, err error, now int64) {
	if p.FailingSince == 0 {
		p.FailingSince = now
	}
	p.Again = now + min(max((now-p.FailingSince)/2, shortestRetry.Milliseconds()), longestRetry.Milliseconds())
	if deadline := p.MissingSince + c.Settings.RetryFor.Milliseconds(); p.MissingSince != 0 && deadline > now {
		p.Again = min(p.Again, deadline)
	}
	p.LastError = fmt.Sprintf("%.*s", maxErrorBytes, err.Error())
	c.Nag.Warn("cannot publish; the message is put back to be tried again", zap.String("topic", topic), zap.Error(err))
}

func (c *courier) noteOutage(delivered bool, outage error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case delivered:
		c.failure = nil
	case outage != nil:
		if !c.inOutage() {
			c.failingSince = time.Now()
		}
		c.failure, c.failedAt = outage, time.Now()
	}
}

// inOutage is false once nothing has been retried for a while: what failed was cancelled.
func (c *courier) inOutage() bool {
	return c.failure != nil && time.Since(c.failedAt) < longestRetry+stalledTooLong
}

func (c *courier) health() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inOutage() && time.Since(c.failingSince) > stalledTooLong {
		return fmt.Errorf("no publish has succeeded for %s: %w", time.Since(c.failingSince).Round(time.Second), c.failure)
	}
	return nil
}
