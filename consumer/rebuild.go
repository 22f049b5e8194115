package consumer

import (
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/metrics"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	rebuildReportInterval = 2 * time.Second
	// damageGrace is how long before it began to read an instance answers for damage, which the one before may not have lived to report.
	damageGrace = 5 * time.Second
)

// knownDamage outlasts a generation, so that a rebalance reports nothing again.
type knownDamage struct {
	readingSince time.Time // zero while the instance has no partition, and so does not look
	foundAt      [entry.Shards]int64
}

func (k *knownDamage) setReading(reading bool) {
	if !reading {
		k.readingSince = time.Time{}
	} else if k.readingSince.IsZero() {
		k.readingSince = time.Now()
	}
}

// isNews reports, once, that shard n was found damaged while this instance was reading. Both times are Redis's.
func (k *knownDamage) isNews(n int, foundAt, now int64) bool {
	if foundAt <= k.foundAt[n] {
		return false
	}
	k.foundAt[n] = foundAt
	return now-foundAt < (time.Since(k.readingSince) + damageGrace).Milliseconds()
}

// rebuildReporter tells of a rebuild: the wait for the shards' snapshots, and then ordinary intake from a lower offset.
type rebuildReporter struct {
	metrics         *metrics.Metrics
	log             logging.Logger
	damage          *knownDamage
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

// checkDamage goes by the shard's own record: its owner may rebuild it, to the same checkpoints, before intake sees it closed.
func (r *rebuildReporter) checkDamage(n int, foundAt, now int64) {
	if r.damage.isNews(n, foundAt, now) {
		r.begin()
		if found := time.Now().Add(time.Duration(foundAt-now) * time.Millisecond); found.Before(r.began) {
			r.began = found
		}
		r.log.Sampled.Warn("keys in Redis were deleted, evicted or changed by something else", zap.Time("found_at", time.UnixMilli(foundAt)))
	}
}

// await tells of the shards that are closed.
func (r *rebuildReporter) await(statuses []shard.Status) {
	r.begin()
	var closed int
	var entries int64
	for _, status := range statuses {
		if status.Rebuild != nil {
			closed, entries = closed+1, entries+status.Rebuild.Total-status.Rebuild.Loaded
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
