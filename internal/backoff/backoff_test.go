package backoff

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"
)

// lateTimer is a context whose deadline has passed before it has ended.
type lateTimer struct{ context.Context }

func (lateTimer) Deadline() (time.Time, bool) { return time.Now(), true }

func TestACallThatFailsAtItsDeadlineReturnsAfterItsContextHasEnded(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := Settle(lateTimer{ctx}, os.ErrDeadlineExceeded); !errors.Is(err, os.ErrDeadlineExceeded) || ctx.Err() == nil {
		t.Errorf("got %v, and the context has %v", err, ctx.Err())
	}
}
