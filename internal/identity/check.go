package identity

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/settings"
)

const (
	pollInterval = 100 * time.Millisecond
	// quietFor keeps the short waits of an ordinary start out of the log.
	quietFor = 2 * time.Second
	others   = "the other instances"
)

// waitError is a reason to look again, where a settings.Error is a refusal.
type waitError struct {
	what  string
	cause error
}

func (e *waitError) Error() string { return "waiting for " + e.what + ": " + e.cause.Error() }
func (e *waitError) Unwrap() error { return e.cause }

func waitForKafka(err error) error { return &waitError{"Kafka", RefuseOtherCluster(err)} }
func waitForRedis(err error) error { return &waitError{"Redis", err} }

func waitForOthers(format string, args ...any) error {
	return &waitError{others, fmt.Errorf(format, args...)}
}

// IsFinal reports whether err ends the instance, since waiting cannot fix it.
func IsFinal(err error) bool { return settings.IsInvalid(err) || errors.Is(err, entry.ErrNewerFormat) }

// check is what an instance has observed during one wait to be let in. An outage ends it, since
// what stood still meanwhile shows nothing.
type check struct {
	*Instance
	// hopeful allows joining on a likelihood.
	hopeful               bool
	began                 record
	ownGroup, formerGroup groupWatch
}

func (c *check) read(ctx context.Context) (record, error) {
	r, err := parseRecord(c.store.Deployment(ctx))
	if err != nil {
		return r, waitForRedis(err)
	}
	if c.began.Now == 0 {
		c.began = r
	}
	c.note(r)
	return r, nil
}

// persist repeats try, saying why, until it passes or refuses.
func (in *Instance) persist(ctx context.Context, hopeful bool, try func(*check) error) error {
	defer in.waiting.Store(nil)
	c := &check{Instance: in, hopeful: hopeful}
	for began, failures := time.Now(), 0; ; {
		err := try(c)
		wait, waiting := errors.AsType[*waitError](err)
		switch {
		case ctx.Err() != nil && err != nil:
			return ctx.Err()
		case !waiting:
			return err
		case IsFinal(err):
			return wait.cause
		}
		in.waiting.Store(&err)
		if wait.what != others {
			c, failures = &check{Instance: in, hopeful: hopeful}, failures+1
			in.forgetUnlessWorked()
		} else {
			failures = 0
		}
		if failures > 0 || time.Since(began) > quietFor && wait != errStandingBy {
			in.log.Complain("waiting for " + wait.what)(wait.cause)
		}
		if !backoff.Sleep(ctx, min(max(backoff.After(failures), pollInterval), time.Second)) {
			return ctx.Err()
		}
	}
}
