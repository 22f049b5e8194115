package consumer

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/metrics"
)

// outcome is a request's type, and flags for what became of it.
type outcome uint8

const (
	unknownType outcome = iota
	cancelType
	onceType
	loopType
	backoffType
	cronType
	cancelAllType
	// counted is for the further changes of a request that has several.
	counted

	typeMask outcome = 7
	refused  outcome = 8
	replayed outcome = 16 // read again in a rebuild
	outcomes         = 32
)

func classify(request delay.Request, err error) outcome {
	switch loop := request.Loop; {
	case err != nil:
		return unknownType
	case request.Cancel:
		return cancelType
	case loop == nil:
		return onceType
	case loop.Cron != "":
		return cronType
	case loop.Power || loop.Factor > 1:
		return backoffType
	default:
		return loopType
	}
}

// tally counts requests as they are stored, and their offsets as succeeded or failed.
type tally struct {
	metrics  *metrics.Metrics
	requests [outcomes]prometheus.Counter
}

func newTally(m *metrics.Metrics) *tally {
	return &tally{metrics: m}
}

func (t *tally) count(o outcome) {
	if o == counted {
		return
	}
	if t.requests[o] == nil {
		t.requests[o] = t.metrics.Requests.WithLabelValues(o.labels())
	}
	t.requests[o].Inc()
	if o&refused != 0 {
		t.metrics.Failed.Add(1)
	} else {
		t.metrics.Succeeded.Add(1)
	}
}

func (o outcome) labels() (action, kind, result string) {
	action, kind, result = "schedule", [...]string{"unknown", "none", "once", "loop", "backoff", "cron", "none"}[o&typeMask], "accepted"
	switch o & typeMask {
	case unknownType:
		action = "unknown"
	case cancelType:
		action = "cancel"
	case cancelAllType:
		action = "cancel-all"
	}
	if o&replayed != 0 {
		result = "replayed"
	} else if o&refused != 0 {
		result = "refused"
	}
	return action, kind, result
}
