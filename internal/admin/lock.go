package admin

import (
	"context"
	"time"

	"github.com/delaybridge/delaybridge/internal/backoff"
)

// lock waits for a lock that all instances share. It fails with busy if ctx ends first.
func (a *Admin) lock(ctx context.Context, name string, lasts time.Duration, busy error) (unlock func(), err error) {
	holder := randomSuffix()
	// A call that was given up halfway could leave the lock held.
	holdFor := func(span time.Duration) (bool, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookupPatience)
		defer cancel()
		return a.store.Lock(ctx, name, holder, span)
	}
	for {
		switch held, err := holdFor(lasts); {
		case err != nil:
			return nil, err
		case held:
			return func() { _, _ = holdFor(0) }, nil // it lapses by itself
		case !backoff.Sleep(ctx, catchUpPoll):
			return nil, busy
		}
	}
}
