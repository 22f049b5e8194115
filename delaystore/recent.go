package delaystore

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// maxRecent bounds a Recent, which is written to even while Redis is full.
const maxRecent = 10_000

var keepScript = loadScript("keep")

// Recent is a hash of the whole deployment whose fields lapse. A lapsed field goes with a later write.
type Recent struct {
	store *Store
	hash  string
	lasts time.Duration
}

// Activity holds what each instance has done lately.
func (s *Store) Activity(lasts time.Duration) Recent { return Recent{s, activityHash, lasts} }

// Replies holds the API's replies to calls that may be repeated.
func (s *Store) Replies(lasts time.Duration) Recent { return Recent{s, repliesHash, lasts} }

// Set writes a field.
func (r Recent) Set(ctx context.Context, field string, value []byte) error {
	lanes := []string{r.hash, r.hash + "-lapses"}
	return r.store.runOne(ctx, keepScript, call{lanes: lanes, args: []any{field, value, r.lasts.Milliseconds(), maxRecent}}).err
}

// Get returns nil if there is no such field.
func (r Recent) Get(ctx context.Context, field string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	value, err := r.store.client.HGet(ctx, r.store.keys[0].named(r.hash), field).Bytes()
	if err != nil && !errors.Is(err, redis.Nil) {
		return nil, explain(err)
	}
	return value, nil
}

// Values returns those of all the fields, in no order.
func (r Recent) Values(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	values, err := r.store.client.HVals(ctx, r.store.keys[0].named(r.hash)).Result()
	if err != nil {
		return nil, explain(err)
	}
	return values, nil
}
