package kafkaio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	maxRoutes = 50_000
)

// Route is what a publisher knows of one topic. It never changes.
type Route struct {
	Topic
	numbers []int // 0 to n-1, the form that kafka-go's balancers take
	// unconfirmed is why an old view stands in for a new one.
	unconfirmed error
}

// NewRoute returns the route for a broker's fresh word on a topic.
func NewRoute(topic Topic) *Route {
	r := &Route{Topic: topic}
	for partition := range topic.Leaders {
		r.numbers = append(r.numbers, partition)
	}
	return r
}

// Place sets m's partition, or says why it has none. One with no key goes to
// the first partition from turn on that has a leader and is usable.
func (r *Route) Place(m *Message, turn int, usable func(int32) bool) error {
	count := len(r.numbers)
	switch {
	case r.Err != nil:
		return r.Err
	case int(m.Partition) >= count:
		// Only a broker's fresh word makes a partition missing.
		return cmp.Or(r.unconfirmed, fmt.Errorf("it has %d partitions, so no partition %d: %w", count, m.Partition, kafka.UnknownTopicOrPartition))
	case m.Partition != ByKey:
		return nil
	}
	var placed bool
	m.Partition, placed = m.Partitioner.place(m.Key, r.numbers)
	for step := 0; !placed && step <= count; step++ {
		m.Partition = int32((turn + step) % count)
		placed = r.Leaders[m.Partition].Addr != "" && usable(m.Partition)
	}
	return nil
}

type cachedRoute struct {
	*Route
	lookedUp time.Time
	doubted  bool
}

// Doubt has a topic looked up again soon.
func (p *Publisher) Doubt(topic string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if cached, found := p.routes[topic]; found {
		p.routes[topic] = cachedRoute{cached.Route, cached.lookedUp, true}
	}
}

// Resolve fills in a route for each name in wanted. Where Kafka cannot be
// asked, that is the last good route or one whose Err says so.
func (p *Publisher) Resolve(ctx context.Context, wanted map[string]*Route) {
	var stale []string
	p.mu.Lock()
	for name := range wanted {
		cached := p.routes[name]
		if age := time.Since(cached.lookedUp); age > routeLife || cached.doubted && age > doubtedRouteLife {
			stale = append(stale, name)
		}
		wanted[name] = cached.Route
	}
	p.mu.Unlock()
	if len(stale) == 0 {
		return
	}

	topics, err := p.lookUp(ctx, stale)
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.routes) > maxRoutes {
		clear(p.routes)
	}
	for _, name := range stale {
		r := NewRoute(topics[name])
		if err != nil {
			// The cause is kept as text, so that a failed lookup can never pass for a verdict on the topic.
			unreachable := errors.New("Kafka is unreachable: " + err.Error())
			r.Topic = Topic{Name: name, Err: unreachable}
			if old := wanted[name]; old != nil && old.Err == nil {
				r = &Route{old.Topic, old.numbers, unreachable}
			}
		}
		wanted[name], p.routes[name] = r, cachedRoute{r, time.Now(), err != nil || r.Err != nil}
	}
}

func (p *Publisher) lookUp(ctx context.Context, names []string) (map[string]Topic, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	topics, err := p.client.Topics(ctx, names...)
	created := false
	for name, topic := range topics {
		if p.options.CreateMissing && errors.Is(topic.Err, kafka.UnknownTopicOrPartition) {
			created = p.client.CreateTopic(ctx, name, -1, nil) == nil || created
		}
	}
	if created {
		return p.client.Topics(ctx, names...)
	}
	return topics, err
}
