package consumer

import (
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/metrics"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const rebuildReportInterval = 2 * time.Second

// rebuildReporter tells of a rebuild: the wait for the shards' snapshots, and then ordinary intake from a lower offset.
type rebuildReporter struct {
	metrics         *metrics.Metrics
	log             logging.Logger
	began, reported time.Time
}

func (r *rebuildReporter) begin() {
	if r.began.IsZero() {
		r.began, r.reported = time.Now(), time.Now()
		r.metrics.Rollbacks.Inc()
		r.metrics.Rebuilding.Set(1)
		r.log.Warn("Redis has lost data; rebuilding from Kafka")
	}
}

// await tells of the shards that are closed.
func (r *rebuildReporter) await(statuses []shard.Status) {
	r.begin()
	var closed int
	var entries int64
	for _, status := range statuses {
		if status.Rebuild == nil {
			continue
		}
		closed, entries = closed+1, entries+status.Rebuild.Total-status.Rebuild.Loaded
		if status.Now-status.DamagedAt < stalledAfter.Milliseconds() {
			r.log.Sampled.Warn("keys in Redis were deleted, evicted or changed by something else")
		}
	}
	if time.Since(r.reported) >= rebuildReportInterval {
		r.log.Info("restoring snapshots", zap.Int("shards_left", closed), zap.Int64("entries_left", entries))
		r.reported = time.Now()
	}
}

func (r *rebuildReporter) report(l ledger) {
	switch left := l.toRebuild(); {
	case r.began.IsZero():
	case left == 0:
		r.log.Info("rebuild finished", zap.Duration("took", time.Since(r.began)))
		r.metrics.Rebuilding.Set(0)
		r.began = time.Time{}
	case time.Since(r.reported) >= rebuildReportInterval:
		r.log.Info("rebuilding", zap.Int64("offsets_left", left))
		r.reported = time.Now()
	}
}

func (l ledger) toRebuild() (offsets int64) {
	for _, a := range l.partitions {
		offsets += max(0, a.rebuildTo-max(a.settled.Offset, a.mark.First))
	}
	return offsets
}
