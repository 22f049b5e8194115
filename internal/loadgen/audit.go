package loadgen

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/delaybridge/delaybridge/internal/backoff"
)

const (
	// cancelNotice is how long before the due time a cancel must be in Kafka to be sure to win.
	cancelNotice = time.Second
	// settleTime is how long a run goes on listening for what should not come.
	settleTime = 300 * time.Millisecond
)

// Tally is what became of a run's messages.
type Tally struct {
	Delivered int `json:"delivered"`
	Cancelled int `json:"cancelled"`
	// LateCancels were acknowledged too close to the due time to be promised, so either outcome passes.
	LateCancels int `json:"late_cancels"`

	Lost               int `json:"lost"`
	Duplicated         int `json:"duplicated"`
	Early              int `json:"early"`
	CancelledDelivered int `json:"delivered_though_cancelled"`
	Altered            int `json:"altered"`
}

// Err is nil if every promise was kept.
func (t Tally) Err() error {
	if t.Lost+t.Duplicated+t.Early+t.CancelledDelivered+t.Altered == 0 {
		return nil
	}
	return fmt.Errorf("the check failed: %s", t.Faults())
}

// Faults lists the counts that must be 0.
func (t Tally) Faults() string {
	return fmt.Sprintf("%d lost, %d duplicated, %d early, %d delivered though cancelled, %d altered",
		t.Lost, t.Duplicated, t.Early, t.CancelledDelivered, t.Altered)
}

// Audit holds arrivals against a workload. It trusts no header of a delivery but the id, and is
// safe for concurrent use.
type Audit struct {
	workload *Workload
	complete chan struct{}

	mu          sync.Mutex
	arrived     []bool
	lateCancel  []bool
	lateness    Lateness
	lastArrival time.Time
	awaited     int
	tally       Tally
}

// NewAudit expects every message of w that is not cancelled.
func NewAudit(w *Workload) *Audit {
	a := &Audit{
		workload: w, complete: make(chan struct{}), awaited: w.Count - w.Cancels(),
		arrived: make([]bool, w.Count), lateCancel: make([]bool, w.Count),
	}
	if a.lateness = make(Lateness, 0, a.awaited); a.awaited == 0 {
		close(a.complete)
	}
	return a
}

// Arrive records a delivery. It passes over one that is not of this run.
func (a *Audit) Arrive(id, key, value []byte, at time.Time) {
	w := a.workload
	n, ours := w.Number(id)
	if !ours {
		return
	}
	var room [NameBytes]byte
	intact := bytes.Equal(key, w.AppendKey(room[:0], n)) && bytes.Equal(value, w.Value(n))
	late := at.Sub(w.Due(n))

	a.mu.Lock()
	defer a.mu.Unlock()
	if !intact {
		a.tally.Altered++
	}
	if late < 0 {
		a.tally.Early++
	}
	if a.arrived[n] {
		a.tally.Duplicated++
		return
	}
	a.arrived[n], a.lastArrival = true, at
	a.tally.Delivered++
	a.lateness = append(a.lateness, uint32(min(max(late.Microseconds(), 0), math.MaxUint32)))
	if !w.Cancelled(n) {
		if a.awaited--; a.awaited == 0 {
			close(a.complete)
		}
	}
}

// cancelAcknowledged records when Kafka took a message's cancel.
func (a *Audit) cancelAcknowledged(n int, at time.Time) {
	if a.workload.Due(n).Sub(at) < cancelNotice {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.lateCancel[n] = true
	}
}

func (a *Audit) hasArrived(n int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.arrived[n]
}

func (a *Audit) delivered() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.tally.Delivered
}

// Await returns once all that is expected has arrived, or all is due and nothing has arrived for
// patience. It fails only if ctx ends.
func (a *Audit) Await(ctx context.Context, clock Clock, patience time.Duration) error {
	timer := time.NewTimer(max(clock.Until(a.workload.LastDue()), 0) + patience)
	defer timer.Stop()
	for {
		select {
		case <-a.complete:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-timer.C:
		}
		a.mu.Lock()
		left := clock.Until(a.lastArrival.Add(patience))
		a.mu.Unlock()
		if left <= 0 {
			return nil
		}
		timer.Reset(left)
	}
}

// Settle gives duplicates and cancelled messages the time to show themselves.
func (a *Audit) Settle(ctx context.Context, clock Clock) error {
	backoff.Sleep(ctx, max(clock.Until(a.workload.LastDue()), 0)+settleTime)
	return context.Cause(ctx)
}

// Report closes the books. A zero stored means that intake was not measured.
func (a *Audit) Report(stored time.Time) Report {
	a.mu.Lock()
	defer a.mu.Unlock()
	w, tally := a.workload, a.tally
	tally.Lost = a.awaited
	for n, arrived := range a.arrived {
		switch {
		case !w.Cancelled(n):
			continue
		case a.lateCancel[n]:
			tally.LateCancels++
		case arrived:
			tally.CancelledDelivered++
		}
		if !arrived {
			tally.Cancelled++
		}
	}
	slices.Sort(a.lateness)

	report := Report{Load: w.Load, Tally: tally, Lateness: a.lateness}
	if !stored.IsZero() {
		report.Intake, report.Overlapped = stored.Sub(w.Start), stored.After(w.FirstDue())
	}
	if tally.Delivered > 0 {
		report.Drain = a.lastArrival.Sub(w.FirstDue())
	}
	return report
}
