package broker

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
)

const (
	// routeLife is how soon keys follow a target's added partitions.
	routeLife = 10 * time.Second
	// doubtedRouteLife keeps a failing target from costing a lookup a batch.
	doubtedRouteLife = 100 * time.Millisecond
	lookupTimeout    = 3 * time.Second
	// maxRoutes caps the cache, since producers choose the names.
	maxRoutes = 10_000
)

// route is what a publisher knows of one topic. It is not changed once cached.
type route struct {
	Topic
	numbers  []int // 0 to n-1, the form that kafka-go's balancers take
	lookedUp time.Time
	// unconfirmed is why an old view stands in for a new one.
	unconfirmed error
}

// leader calls a partition missing only on a broker's fresh word.
func (r *route) leader(partition int32) (Leader, error) {
	leader, err := r.Leader(partition)
	if err != nil && r.unconfirmed != nil {
		err = r.unconfirmed
	}
	return leader, err
}

// routes caches metadata, and forgets it as soon as a publish doubts it.
type routes struct {
	client        *Client
	createMissing bool

	mu      sync.Mutex
	cached  map[string]*route
	doubted map[string]bool
}

func (rs *routes) doubt(topic string) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.doubted[topic] = true
}

// resolve fills in a route for each name in wanted. Where Kafka cannot be
// asked, that is the last good route or one whose Err says so.
func (rs *routes) resolve(ctx context.Context, wanted map[string]*route) {
	var stale []string
	rs.mu.Lock()
	for name := range wanted {
		r, life := rs.cached[name], routeLife
		if r != nil && (r.Err != nil || rs.doubted[name]) {
			life = doubtedRouteLife
		}
		if wanted[name] = r; r == nil || time.Since(r.lookedUp) > life {
			stale = append(stale, name)
		}
	}
	rs.mu.Unlock()
	if len(stale) == 0 {
		return
	}

	topics, err := rs.lookUp(ctx, stale)
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if len(rs.cached) > maxRoutes {
		clear(rs.cached)
		clear(rs.doubted)
	}
	for _, name := range stale {
		r := &route{Topic: topics[name], lookedUp: time.Now()}
		if old := wanted[name]; err != nil && old != nil && old.Err == nil {
			r.Topic, r.unconfirmed = old.Topic, unreachableError{err}
		} else if err != nil {
			r.Topic = Topic{Name: name, Err: unreachableError{err}}
		}
		for partition := range r.Leaders {
			r.numbers = append(r.numbers, partition)
		}
		wanted[name], rs.cached[name], rs.doubted[name] = r, r, err != nil
	}
}

func (rs *routes) lookUp(ctx context.Context, names []string) (map[string]Topic, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	topics, err := rs.client.Topics(ctx, names...)
	created := false
	for name, topic := range topics {
		if rs.createMissing && errors.Is(topic.Err, kafka.UnknownTopicOrPartition) {
			created = rs.client.CreateTopic(ctx, name, -1, nil) == nil || created
		}
	}
	if created {
		return rs.client.Topics(ctx, names...)
	}
	return topics, err
}

// unreachableError hides its cause from errors.Is, so that a failed lookup
// can never pass for a verdict on the topic.
type unreachableError struct{ cause error }

func (e unreachableError) Error() string { return "Kafka is unreachable: " + e.cause.Error() }

// anyPartition picks a partition for keyless messages, a usable one if it can.
func (r *route) anyPartition(usable func(addr string) bool) int32 {
	start := rand.IntN(len(r.Leaders))
	for step := range r.Leaders {
		partition := (start + step) % len(r.Leaders)
		if addr := r.Leaders[partition].Addr; addr != "" && usable(addr) {
			return int32(partition)
		}
	}
	return int32(start)
}
