package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
)

// lookupPatience is short, since a request needs only Kafka.
const lookupPatience = 2 * time.Second

// ErrCannotFollow means that a schedule's partition cannot be written, or may be among unread requests that cannot be searched.
var ErrCannotFollow = errors.New("the schedule cannot be followed")

// Place is where a request is written.
type Place struct {
	Topic     string
	Partition int32
	// ETF1 marks a topic in etf1's dialect, which takes a cancel as a tombstone and no native request.
	ETF1 bool
}

// Takes reports whether a native request can be written there.
func (p Place) Takes(request delay.Request) bool { return request.Cancel || !p.ETF1 }

// Spell returns a request that p takes in its topic's dialect. A compacted topic keeps a schedule
// until a tombstone follows it there.
func (p Place) Spell(record kafka.Message, id string) kafka.Message {
	if p.ETF1 {
		return kafka.Message{Key: []byte(id)}
	}
	return record
}

// HomePartition is where in the first request topic a request goes that has no schedule to follow.
// It keeps one id, or one {tag}, on one partition, where the order is exact.
func HomePartition(id string, partitions []int) int32 {
	if tag, tagged := entry.OrderTag(id); tagged {
		id = tag
	}
	return int32(kafka.Murmur2Balancer{}.Balance(kafka.Message{Key: []byte(id)}, partitions...))
}

// HomeKey is what HomePartition goes by, or empty. The label of a cancel-all keeps those for one label in order.
func HomeKey(request delay.Request) string {
	if request.CancelAll {
		return request.Labels
	}
	return request.ID
}

// Locator finds the partitions of pending schedules. A later request on the same partition wins
// whatever the clocks say, and retention never deletes it before the schedule. A Locator remembers
// what Kafka said of each topic, so it serves one action. It is safe for concurrent use.
type Locator struct {
	admin *Admin

	mu     sync.Mutex
	topics map[string]writableTopic

	reading sync.Once
	unread  atomic.Pointer[unreadRequests]
}

type writableTopic struct {
	partitions []int
	err        error
}

// NewLocator asks nothing until it is used.
func (a *Admin) NewLocator() *Locator {
	return &Locator{admin: a, topics: make(map[string]writableTopic)}
}

// Beside returns the place for a cancel: that of the schedule that is pending under id, in Redis or
// still unread in Kafka, or nil if there is none. Its error is ErrCannotFollow, or a failure of Redis.
func (l *Locator) Beside(ctx context.Context, id string) (*Place, error) {
	unread := l.unread.Load()
	if place, err := l.stored(ctx, id); place != nil || err != nil {
		return place, err
	}
	if unread == nil {
		l.reading.Do(func() {
			brief, cancel := context.WithTimeout(ctx, lookupPatience)
			defer cancel()
			l.unread.Store(l.admin.findUnread(brief))
		})
		return l.Beside(ctx, id) // Redis comes second, or a schedule that is stored in between is in neither
	}
	if found := unread.latestSchedule(id); found != nil {
		return l.follow(ctx, found.Topic, found.Partition)
	}
	if unread.err != nil {
		return nil, fmt.Errorf("%w: it is not in Redis, and the requests that are still unread could not be searched: %w", ErrCannotFollow, unread.err)
	}
	return nil, nil
}

func (l *Locator) stored(ctx context.Context, id string) (*Place, error) {
	brief, cancel := context.WithTimeout(ctx, lookupPatience)
	defer cancel()
	found, err := l.admin.store.Lookup(brief, id)
	if err != nil || found.Entry == nil || found.Entry.Kind != entry.Schedule {
		return nil, err
	}
	return l.follow(ctx, found.Entry.RequestTopic, int32(found.Entry.Source.Partition))
}

func (l *Locator) follow(ctx context.Context, name string, partition int32) (*Place, error) {
	switch topic := l.topic(ctx, name); {
	case topic.err != nil:
		return nil, fmt.Errorf("%w: %w", ErrCannotFollow, topic.err)
	case int(partition) >= len(topic.partitions):
		return nil, fmt.Errorf("%w: %q has been created again with fewer partitions", ErrCannotFollow, name)
	}
	return &Place{name, partition, slices.Contains(l.admin.settings.ETF1Topics, name)}, nil
}

// place always gives a place while Kafka answers. doubt is why it may not be beside the schedule.
func (l *Locator) place(ctx context.Context, request delay.Request) (to Place, doubt, err error) {
	var beside *Place
	switch {
	case request.Cancel:
		beside, doubt = l.Beside(ctx, request.ID)
	case !request.CancelAll: // most schedules have new ids, and would each search the unread requests in vain
		beside, doubt = l.stored(ctx, request.ID)
	}
	if beside != nil && beside.Takes(request) {
		return *beside, nil, nil
	}
	first := l.admin.settings.RequestTopics[0]
	topic := l.topic(ctx, first)
	if topic.err != nil {
		return Place{}, nil, topic.err
	}
	return Place{Topic: first, Partition: HomePartition(HomeKey(request), topic.partitions)}, doubt, nil
}

// placeOrFail is place for a request that can wait: it fails on a doubt that trying again may lift.
func (l *Locator) placeOrFail(ctx context.Context, request delay.Request) (to Place, doubt, err error) {
	if to, doubt, err = l.place(ctx, request); err == nil && !errors.Is(doubt, ErrCannotFollow) {
		err = doubt
	}
	return to, doubt, err
}

func (l *Locator) topic(ctx context.Context, name string) writableTopic {
	l.mu.Lock()
	defer l.mu.Unlock()
	topic, known := l.topics[name]
	if !known {
		topic.partitions, topic.err = l.admin.writablePartitions(ctx, name)
		l.topics[name] = topic
	}
	return topic
}

func (a *Admin) writablePartitions(ctx context.Context, name string) (partitions []int, err error) {
	if !slices.Contains(a.requestTopics(), name) {
		// It may be one that no bridge reads any more.
		return nil, fmt.Errorf("%q is in neither BRIDGE_REQUEST_TOPICS nor BRIDGE_ETF1_TOPICS", name)
	}
	ctx, cancel := context.WithTimeout(ctx, kafkaPatience)
	defer cancel()
	topic, err := a.kafka.TopicWithRights(ctx, name)
	if err != nil {
		return nil, err
	}
	// The first topic is the last resort, so there the broker has the last word.
	if name != a.settings.RequestTopics[0] && topic.Rights.Lacks(kmsg.ACLOperationWrite) {
		return nil, fmt.Errorf("this Kafka user may not write to %q", name)
	}
	for partition := range topic.Leaders {
		partitions = append(partitions, partition)
	}
	return partitions, nil
}

// Misplaced words the risk to a request that was placed by its id because of doubt.
func Misplaced(doubt error) string {
	return fmt.Sprintf("placed by its id and not beside its schedule, so it may lose to a producer's clock that is ahead, or be forgotten in a rebuild: %v", doubt)
}

func warningOf(doubt error) string {
	if doubt == nil {
		return ""
	}
	return "The request was " + Misplaced(doubt)
}

func joinWarnings(first, second string) string {
	if first == "" {
		return second
	}
	return first + ". " + second
}
