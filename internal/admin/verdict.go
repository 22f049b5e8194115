package admin

import (
	"context"
	"fmt"
	"time"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/events"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

const (
	// MaxWait is the longest that a cancel waits for its result.
	MaxWait    = time.Minute
	resultPoll = 25 * time.Millisecond
)

// Verdict says what a cancel did.
type Verdict struct {
	Receipt
	// Result is cancelled, not-pending or uncertain. It is empty if the wait ran out.
	Result delay.EventKind `json:"result,omitempty"`
	Event  *Event          `json:"event,omitempty"`
}

// ParseWait reads how long to wait for a result.
func ParseWait(text string) (time.Duration, error) {
	wait, err := timeparse.Duration(text)
	if err != nil || wait <= 0 || wait > MaxWait {
		return 0, refuse(CodeBadRequest, "the wait %.64q is not a duration of up to a minute, such as 5s; nothing was cancelled", text)
	}
	return wait, nil
}

// Watch waits for the result of a cancel.
type Watch struct {
	admin *Admin
	trail *events.Trail
	// err is why there will be no result.
	err error
}

// WatchResult has to come before the cancel. It cannot fail, since the cancel matters more than its result.
func (a *Admin) WatchResult(ctx context.Context, id string) *Watch {
	ctx, cancel := context.WithTimeout(ctx, lookupPatience)
	defer cancel()
	topic, _ := a.eventsTopic(ctx) // the settings will do
	trail, err := a.openTrail(ctx, topic, id)
	return &Watch{a, trail, err}
}

// Await returns the cancel's first verdict, or a warning once the wait has run out or ctx has ended.
func (w *Watch) Await(ctx context.Context, cancel Receipt, wait time.Duration) Verdict {
	ctx, stop := context.WithTimeout(ctx, wait)
	defer stop()
	verdict, trouble := Verdict{Receipt: cancel}, w.err
	isVerdict := func(e *delay.Event) bool {
		return e.Cause == cancel.Source && (e.Kind == delay.EventCancelled || e.Kind == delay.EventNotPending || e.Kind == delay.EventUncertain)
	}
	// A turn is taken for each look and not for the wait, so that any number can wait in bounded memory.
	for w.err == nil && backoff.Sleep(ctx, resultPoll) && w.admin.resultReads.enter(ctx) == nil {
		found, err := w.trail.Next(ctx, isVerdict)
		if w.admin.resultReads.leave(); found != nil {
			verdict.Result, verdict.Event = found.Kind, new(eventOf(found))
			return verdict
		}
		if ctx.Err() == nil {
			trouble = err
		}
	}
	why := "The cancel is sent, and has no result yet; the id's history will have it."
	if trouble != nil {
		why = fmt.Sprintf("The cancel is sent, but its result cannot be read: %v", trouble)
	}
	verdict.Warning = joinWarnings(verdict.Warning, why)
	return verdict
}
