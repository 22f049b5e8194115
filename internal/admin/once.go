package admin

import (
	"context"
	"errors"
	"time"
)

const repliesKeptFor = 10 * time.Minute

var errCallRunning = refuse(CodeUnavailable, "an earlier call with this Idempotency-Key has not ended; try again")

// Once returns what the first call with the key returned, on any instance. Otherwise it calls act, which may take
// so long, and keeps its result unless that is nil. Without Redis it just calls act, since a request needs only Kafka.
func (a *Admin) Once(ctx context.Context, key string, takes time.Duration, act func() []byte) ([]byte, error) {
	unlock, err := a.lock(ctx, key, takes, errCallRunning)
	if errors.Is(err, errCallRunning) {
		return nil, err
	} else if err != nil {
		return act(), nil
	}
	defer unlock()

	replies := a.store.Replies(repliesKeptFor)
	result, err := replies.Get(ctx, key)
	if len(result) > 0 || err != nil {
		return result, err
	}
	if result = act(); result != nil {
		// The result is kept although the caller has gone, since that is when it is wanted.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookupPatience)
		defer cancel()
		_ = replies.Set(ctx, key, result) // it is done, whether or not that is recorded
	}
	return result, nil
}
