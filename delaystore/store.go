// Package delaystore keeps pending schedules in Redis: sharded sorted sets with
// tombstones and checkpoints, changed by one Lua script for each atomic step.
//
// It is a part of the bridge, not a library: a Store is made from the bridge's
// internal settings, and speaks in its internal types.
package delaystore

import (
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// finishedMargin is how far past a finished request every partition must be
// read before its id is forgotten. It allows for skew between the brokers'
// clocks and Redis's.
const finishedMargin = time.Second

// Store is safe for concurrent use.
type Store struct {
	client       redis.UniversalClient
	url          string // without credentials
	keys         [entry.Shards][]string
	tombstoneTTL time.Duration
	clock        clock
}

// New does not connect until the first call.
func New(s settings.Settings) *Store {
	store := &Store{client: s.NewRedis(), url: s.Redis.String(), tombstoneTTL: s.TombstoneTTL, clock: clock{epoch: time.Now()}}
	for shard := range store.keys {
		store.keys[shard] = shardKeys(s.Namespace, shard)
	}
	return store
}

// Close drops the connections.
func (s *Store) Close() error { return s.client.Close() }

// Now is never ahead of Redis's clock, on any node, once Status has succeeded.
func (s *Store) Now() time.Time { return s.clock.now() }
