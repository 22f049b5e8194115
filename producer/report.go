package producer

import (
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/events"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/metrics"
	"github.com/delaybridge/delaybridge/internal/tracing"
)

// reporter shows delivery in the metrics, the log and the probes.
type reporter struct {
	metrics *metrics.Metrics
	log     logging.Logger
	dev     bool
	events  *events.Topic
	tracer  *tracing.Tracer // nil without a collector

	health    atomic.Pointer[health]
	unguarded atomic.Bool
}

// UseTracer has to be called before Run.
func (r *reporter) UseTracer(t *tracing.Tracer) { r.tracer = t }

// Ready says why due messages are not going out, or returns nil.
func (r *reporter) Ready() error { return r.health.Load().problem }

// Unguarded reports whether delivery has stopped waiting for a stalled partition.
func (r *reporter) Unguarded() bool { return r.unguarded.Load() }

func (r *reporter) setUnguarded(unguarded bool) {
	r.unguarded.Store(unguarded)
	r.metrics.GuardBypassed.WithLabelValues("stalled").Set(metrics.Flag(unguarded))
}

func (r *reporter) showHealth(h health) {
	r.health.Store(&h)
	r.metrics.DeliveryHeld.Set(metrics.Flag(h.held))
}

func (r *reporter) report(reports []report, now time.Time) {
	var target string
	var counters *metrics.Deliveries
	for _, each := range reports {
		if each.note != nil {
			r.noted(each)
			continue
		}
		if each.Target != target && each.Target != "" {
			target, counters = each.Target, r.metrics.Target(each.Target)
		}
		if each.Target != "" && each.outcome != stray {
			[...]prometheus.Counter{delivered: counters.Delivered, deadLettered: counters.DeadLettered, retried: counters.Retried, skipped: counters.Skipped}[each.outcome].Inc()
		}
		switch each.outcome {
		case delivered:
			r.delivered(each.delivery, now)
		case deadLettered:
			r.deadLettered(each.delivery, now)
		case retried:
			r.log.Sampled.Warn("cannot publish; the message waits to be tried again", zap.String("topic", each.message.Topic), zap.Error(each.err))
		case stray:
			r.metrics.Strays.Inc()
			r.log.Error("a pending schedule has lost its entry in Redis and cannot be delivered; send its request again",
				zap.String("id", each.Member.ID()), zap.Int64("offset", each.Member.Offset()))
		case skipped:
		}
	}
	clear(reports)
}

func (r *reporter) noted(each report) {
	switch {
	case each.outcome == delivered:
		r.events.Written(1)
	case each.outcome == skipped && each.err != nil:
		r.events.Drop(1, each.err)
	case each.outcome == retried:
		r.log.Sampled.Warn("cannot publish an event; it waits to be tried again", zap.String("topic", each.message.Topic), zap.Error(each.err))
	}
}

func (r *reporter) delivered(d *delivery, now time.Time) {
	lateness := max(0, now.Sub(time.UnixMilli(max(d.sendAt, d.Arrival))))
	r.metrics.Lateness.Observe(lateness.Seconds())
	r.trace(d, now, "")
	if r.dev {
		r.log.Info("delivered", zap.String("target", d.Target), zap.Int32("partition", d.message.Partition), zap.String("id", d.ID),
			zap.Int64("run", d.occurrence.Run), zap.Int("bytes", len(d.Value)), zap.Duration("late", lateness.Round(100*time.Microsecond)))
	}
}

func (r *reporter) deadLettered(d *delivery, now time.Time) {
	values := make(map[string]string)
	for _, h := range d.message.Headers {
		values[h.Key] = string(h.Value)
	}
	r.metrics.DeadLetters.WithLabelValues(values[delay.HeaderErrorCode]).Inc()
	r.trace(d, now, values[delay.HeaderErrorCode])
	log := r.log.Sampled
	if r.dev {
		log = r.log.Logger
	}
	log.Warn("dead letter", zap.String("code", values[delay.HeaderErrorCode]), zap.String("reason", values[delay.HeaderError]),
		zap.String("source", values[delay.HeaderDelayedSource]))
}

// trace leaves out a refused request, which never waited, and a loop's later runs, which would add to one trace for ever.
func (r *reporter) trace(d *delivery, now time.Time, errorCode string) {
	if r.tracer != nil && d.Target != "" && d.occurrence.Run == 1 {
		r.tracer.Record(&tracing.Wait{
			Headers: d.Headers, ID: d.ID, Target: d.Target, ErrorCode: errorCode,
			Requested: time.UnixMilli(d.Timestamp), Due: time.UnixMilli(d.occurrence.Due), Ended: now,
		})
	}
}
