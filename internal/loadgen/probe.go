package loadgen

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Greet sends one message through, so that no load is poured into a deployment that does not work.
// It also learns whether the settings' Redis is the deployment's, and if so, that Redis's time.
func (d *Deployment) Greet(ctx context.Context) error {
	offsets, err := d.TargetEnds(ctx)
	if err != nil {
		return err
	}
	// Long overdue, so that it goes at once whatever the clocks say.
	s := d.newSender(NewWorkload(Load{Count: 1, Delay: -time.Hour}, 0))
	defer d.Listen(ctx, s.audit, offsets)()
	if err = s.sendSchedules(ctx); err == nil {
		err = s.audit.Await(ctx, 0, d.Patience)
	}
	if err == nil && s.audit.delivered() == 0 {
		err = fmt.Errorf("a first message did not reach %q in %s\nIs a bridge reading %q, and does its BRIDGE_ALLOWED_TARGETS allow that target? --target names another",
			d.Target, d.Patience, d.requests.Name)
	}
	if err != nil {
		return errors.Join(err, s.withdraw(ctx))
	}
	// It was stored before it was delivered, so there is nothing to wait for.
	if d.unwatched = s.receipts.awaitStored(ctx, d.Store, d.requests, 0); d.unwatched == nil {
		d.unwatched = d.readClock(ctx)
	}
	return context.Cause(ctx)
}

// Unwatched says why intake cannot be measured, or is nil if it can.
func (d *Deployment) Unwatched() error { return d.unwatched }

func (d *Deployment) readClock(ctx context.Context) error {
	quickest := time.Hour
	for range 5 {
		before := time.Now()
		statuses, err := d.Store.Status(ctx, 0)
		if err != nil {
			return err
		}
		if after := time.Now(); after.Sub(before) < quickest {
			quickest, d.clock = after.Sub(before), clockFrom(before, statuses[0].Now, after)
		}
	}
	return nil
}

// ChooseDelay returns a delay that lets a load be stored, and its cancels be timely, before anything
// is due. For a burst it finds out by timing a small one.
func (d *Deployment) ChooseDelay(ctx context.Context, load Load) (time.Duration, error) {
	if load.Rate > 0 {
		return 2 * cancelNotice, nil
	}
	trial := load
	trial.Count, trial.Delay, trial.Spread, trial.Cancel = min(1+load.Count/10, 50_000), 0, 0, 0
	report, err := d.Run(ctx, trial, Observer{})
	if err == nil {
		err = report.Tally.Err()
	}
	if err != nil {
		return 0, fmt.Errorf("in a trial of %d messages: %w", trial.Count, err)
	}
	// The trial was delivered while it was stored, so its time is a generous guess at intake's.
	guess := float64(report.Drain) * float64(load.Count) / float64(trial.Count) * (1 + load.Cancel)
	return (time.Duration(guess) + 2*cancelNotice).Round(100 * time.Millisecond), nil
}
