package statetopic

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// Topic is a deployment's state topic, as one instance uses it. Call Recall, and then Run beside the consumer.
type Topic struct {
	settings settings.Settings
	kafka    *kafkaio.Client
	store    *delaystore.Store
	log      logging.Logger

	// known is the topic that the deployment last claimed. It outlives a flush of Redis.
	known atomic.Pointer[delaystore.StateTopic]
	marks atomic.Pointer[map[entry.Source]Mark]
	on    atomic.Bool

	snapshotPublisher *kafkaio.Publisher
	snapshotsIn       atomic.Pointer[string]
	// deletedAt is when each partition last had a deletion, until compaction has been let at it.
	deletedAt [partitions]atomic.Pointer[time.Time]
	// reading has room for one, who may use the next two.
	reading      chan struct{}
	shared       view
	missingSince time.Time

	mu       sync.Mutex
	policies shard.Policies // nil until all are known
}

// New does not connect.
func New(s settings.Settings, client *kafkaio.Client, store *delaystore.Store, log logging.Logger) *Topic {
	t := &Topic{settings: s, kafka: client, store: store, log: log, reading: make(chan struct{}, 1), snapshotPublisher: client.NewPublisher(kafkaio.PublisherOptions{})}
	t.snapshotsIn.Store(new(""))
	for partition := range t.deletedAt {
		t.deletedAt[partition].Store(new(time.Now())) // for all that is known of the instances before
	}
	t.known.Store(new(delaystore.StateTopic))
	return t
}

// Recall learns from Redis which topic the deployment has claimed.
func (t *Topic) Recall(ctx context.Context) error {
	noted, err := t.store.StateTopic(ctx)
	if err == nil && noted.Name != "" {
		t.known.Store(&noted)
	}
	return err
}

// CheckTarget is that of the settings, which cannot know a name that is only remembered.
func (t *Topic) CheckTarget(target string) error {
	if name := t.known.Load().Name; t.settings.StateTopic == "" && (target == name || strings.TrimSuffix(target, settings.JournalSuffix) == name) {
		return settings.DenyStateTopic(target)
	}
	if requests, suffixed := strings.CutSuffix(target, settings.EventsSuffix); suffixed && t.settings.EventsTopic == "" && t.known.Load().Name == requests+settings.StateSuffix {
		return settings.DenyEventsTopic(target)
	}
	return t.settings.CheckTarget(target)
}

// SetMarks names the marks that Run is to keep in the topic, and does not wait. The map must not change afterwards.
// Nil rests the writer. An empty map does not, since snapshots need the topic too.
func (t *Topic) SetMarks(marks map[entry.Source]Mark) { t.marks.Store(&marks) }

// Marks reads this deployment's marks. A topic that is missing, forbidden or another's has none.
func (t *Topic) Marks(ctx context.Context) (map[entry.Source]Mark, error) {
	var v view
	name, err := t.name(ctx)
	if err == nil {
		err = v.catchUp(ctx, t.kafka, name)
	}
	if err != nil && !isAbsent(err) {
		return nil, err
	}
	return v.marks(t.settings.Group, t.settings.Namespace)
}

// FirstRequestTopic returns the one that the deployment's own topics are named after.
func (t *Topic) FirstRequestTopic(ctx context.Context) (string, error) {
	name, err := t.name(ctx)
	if requests, suffixed := strings.CutSuffix(name, settings.StateSuffix); suffixed && t.settings.StateTopic == "" {
		return requests, err
	}
	return t.settings.RequestTopics[0], err
}

func (t *Topic) name(ctx context.Context) (string, error) {
	s := t.settings
	if s.StateTopic != "" {
		return s.StateTopic, nil
	}
	if name := cmp.Or(t.known.Load().Name, t.SnapshotsIn()); name != "" {
		return name, nil
	}
	// Redis may be lost, and another request topic may have come first.
	for _, requests := range s.RequestTopics[1:] {
		var v view
		if err := v.catchUp(ctx, t.kafka, requests+settings.StateSuffix); err != nil && !isAbsent(err) {
			return "", err
		}
		if v.group() == s.Group {
			return v.topic.Name, nil
		}
	}
	return s.RequestTopics[0] + settings.StateSuffix, nil
}

// owns reports whether a topic is this group's, or was claimed by this namespace under its former group.
func (t *Topic) owns(v *view) bool {
	group, known := v.group(), t.known.Load()
	return group == t.settings.Group || group != "" && group == known.Group && v.topic.Name == known.Name
}

func isAbsent(err error) bool {
	return errors.Is(err, kafka.UnknownTopicOrPartition) || errors.Is(err, kafka.TopicAuthorizationFailed) || errors.Is(err, kafka.InvalidTopic)
}
