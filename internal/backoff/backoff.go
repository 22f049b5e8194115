// Package backoff paces retries.
package backoff

import (
	"context"
	"time"
)

const (
	first   = 50 * time.Millisecond
	longest = 5 * time.Second
)

// After returns the wait after a number of failures in a row: 50 ms, doubling to 5 s.
func After(failures int) time.Duration {
	return min(first<<min(max(failures-1, 0), 10), longest)
}

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// Settle returns err, once ctx has ended if it is past its deadline. A socket that was given the
// deadline may fail a moment sooner, and the caller would take its own timeout for a server's fault.
func Settle(ctx context.Context, err error) error {
	if deadline, bounded := ctx.Deadline(); err != nil && bounded && !time.Now().Before(deadline) {
		<-ctx.Done()
	}
	return err
}

// Until repeats try until it succeeds or ctx ends, telling failed of each error.
// It waits a second at most, so that work resumes soon after a long outage.
func Until(ctx context.Context, try func() error, failed func(error)) error {
	for failures := 1; ; failures++ {
		err := try()
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			failed(err)
		}
		if !Sleep(ctx, min(After(failures), time.Second)) {
			return ctx.Err()
		}
	}
}
