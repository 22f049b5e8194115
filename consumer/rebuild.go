package consumer

import (
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/instance"
)

const rebuildReportInterval = 2 * time.Second

// rebuildReporter tells of a rebuild. The rebuild itself is ordinary intake from a lower offset.
type rebuildReporter struct {
	*instance.Instance
	began, reported time.Time
}

func (r *rebuildReporter) begin(l ledger) {
	r.began, r.reported = time.Now(), time.Now()
	r.Metrics.Rollbacks.Inc()
	r.Metrics.Rebuilding.Set(1)
	r.Log.Warn("Redis has lost data; rebuilding from the request topics", zap.Int64("offsets", l.toRebuild()))
}

func (r *rebuildReporter) report(l ledger) {
	switch left := l.toRebuild(); {
	case r.began.IsZero():
	case left == 0:
		r.Log.Info("rebuild finished", zap.Duration("took", time.Since(r.began)))
		r.Metrics.Rebuilding.Set(0)
		r.began = time.Time{}
	case time.Since(r.reported) >= rebuildReportInterval:
		r.Log.Info("rebuilding", zap.Int64("offsets_left", left))
		r.reported = time.Now()
	}
}

func (l ledger) toRebuild() (offsets int64) {
	for _, a := range l.accounts {
		offsets += max(0, a.rebuildTo-max(a.settled.Offset, a.mark.First))
	}
	return offsets
}
