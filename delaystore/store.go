package delaystore

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/redis/go-redis/v9"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// Store is safe for concurrent use.
type Store struct {
	client       redis.UniversalClient
	url          string // without credentials
	keys         [entry.Shards]shardKeys
	throttlesKey string
	topicsKey    string
	tombstoneTTL time.Duration
	clock        clock

	deploymentKey string
	// routeNames never goes out of date, since a ref is a digest of its name.
	routeNames *lru.Cache[string, string]
	// The lanes that writes have lately had to ask for, and those last due, audited, expired or swept from, save most scripts a second call.
	asked, lastDue, audited, expiring, swept [entry.Shards]laneHint
	// punctual has the targets that were last delivered to on time, which no crowd of lanes keeps waiting.
	punctual   *lru.Cache[string, struct{}]
	policyCopy policyCopy
}

// New does not connect until the first call.
func New(s settings.Settings) *Store {
	store := &Store{client: s.NewRedis(), url: s.Redis.String(), tombstoneTTL: s.TombstoneTTL, clock: clock{epoch: time.Now()}}
	store.throttlesKey, store.topicsKey = throttlesKey(s.Namespace), topicsKey(s.Namespace)
	for shard := range store.keys {
		store.keys[shard] = newShardKeys(s.Namespace, shard)
	}
	store.deploymentKey = deploymentKey(s.Namespace)
	store.routeNames, _ = lru.New[string, string](maxRouteNames) // the size is valid
	store.punctual, _ = lru.New[string, struct{}](maxPunctual)
	return store
}

// Close drops the connections.
func (s *Store) Close() error { return s.client.Close() }

// Now is never ahead of Redis's clock, on any node, once Status has succeeded.
func (s *Store) Now() time.Time { return s.clock.now() }
