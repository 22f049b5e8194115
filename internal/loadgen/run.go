package loadgen

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delaybridge/delaybridge/internal/backoff"
)

// Stage is a point that a run passes.
type Stage int

// The stages, in order.
const (
	Began Stage = iota
	// Scheduled is passed only by a burst with cancels: all is stored, and no cancel is sent yet.
	Scheduled
	// Stored means that every request is in Redis.
	Stored
	// Due means that the first due time has come, and Stored is passed.
	Due
	// Drained means that the last expected message has arrived.
	Drained
)

// Progress is how far a run has come.
type Progress struct {
	Sent, Requests      int
	Delivered, Expected int
	// UntilDue is the wait for the first due time. It is negative afterwards.
	UntilDue time.Duration
}

// Observer follows a run. Either function may be nil.
type Observer struct {
	// OnStage holds the run up, though not its consumer, until it returns.
	OnStage func(Stage)
	// OnProgress is called each second, from another goroutine.
	OnProgress func(Progress)
}

// Reach tells the observer of a stage.
func (o Observer) Reach(stage Stage) {
	if o.OnStage != nil {
		o.OnStage(stage)
	}
}

// Run sends a load and audits its delivery. A broken promise is in the report's Tally, not in the
// error. Whatever has not arrived by the end is cancelled, even if ctx has ended.
func (d *Deployment) Run(ctx context.Context, load Load, observer Observer) (Report, error) {
	offsets, err := d.TargetEnds(ctx)
	if err != nil {
		return Report{}, err
	}
	observer.Reach(Began)
	s := d.newSender(NewWorkload(load, d.clock))
	stopListening := d.Listen(ctx, s.audit, offsets)
	stopProgress := s.reportProgress(observer.OnProgress)
	stored, err := s.run(ctx, observer)
	stopProgress()
	stopListening()

	report := s.audit.Report(stored)
	if err != nil || report.Tally.Lost > 0 {
		err = errors.Join(err, s.withdraw(ctx))
	}
	return report, err
}

// Fill sends a load that is to stay pending, and returns when it is stored.
func (d *Deployment) Fill(ctx context.Context, load Load) error {
	s := d.newSender(NewWorkload(load, d.clock))
	if err := s.sendSchedules(ctx); err != nil {
		return err
	}
	return s.awaitStored(ctx)
}

func (s *sender) run(ctx context.Context, observer Observer) (stored time.Time, err error) {
	w := s.workload
	if err := s.sendSchedules(ctx); err != nil {
		return stored, err
	}
	if w.Rate == 0 && w.Cancels() > 0 {
		if err := s.awaitStored(ctx); err != nil {
			return stored, err
		}
		observer.Reach(Scheduled)
		if err := s.sendCancels(ctx, w.Unbatched, w.Cancelled); err != nil {
			return stored, err
		}
	}
	if err := s.awaitStored(ctx); err != nil {
		return stored, err
	}
	if s.unwatched == nil {
		stored = s.clock.Now()
	}
	observer.Reach(Stored)
	backoff.Sleep(ctx, s.clock.Until(w.FirstDue()))
	observer.Reach(Due)
	if err := s.audit.Await(ctx, s.clock, s.Patience); err != nil {
		return stored, err
	}
	observer.Reach(Drained)
	return stored, s.audit.Settle(ctx, s.clock)
}

func (s *sender) awaitStored(ctx context.Context) error {
	if s.unwatched != nil {
		return nil
	}
	return s.receipts.awaitStored(ctx, s.Store, s.requests, s.Patience)
}

// withdraw keeps what is left of a run from filling Redis and, once the target is gone, the
// dead-letter topic.
func (s *sender) withdraw(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	if err := s.sendCancels(ctx, false, func(n int) bool { return !s.audit.hasArrived(n) }); err != nil {
		return fmt.Errorf("cancel the messages that are left, whose ids start with %08x: %w", s.workload.run, err)
	}
	return nil
}

func (s *sender) reportProgress(report func(Progress)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for w := s.workload; report != nil && backoff.Sleep(ctx, time.Second); {
			report(Progress{
				Sent: int(s.acknowledged.Load()), Requests: w.Count + w.Cancels(),
				Delivered: s.audit.delivered(), Expected: w.Count - w.Cancels(), UntilDue: s.clock.Until(w.FirstDue()),
			})
		}
	}()
	return func() { cancel(); <-stopped }
}
