package statetopic

import (
	"context"
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func newTopic(t *testing.T, env *kit.Env, overrides ...kit.Vars) *Topic {
	s := env.Settings(overrides...)
	client, store := s.NewKafka(), delaystore.New(s)
	t.Cleanup(func() { client.Close(); store.Close() })
	return New(s, client, store, logging.New(zap.NewNop()))
}

// claimAsInstance leaves the topic and Redis as a pass of Run does.
func claimAsInstance(t *testing.T, topic *Topic) (name string) {
	t.Helper()
	kit.Retry(t, "the claim", func(ctx context.Context) (err error) {
		if name, _, _, err = topic.Claim(ctx); err != nil {
			return err
		}
		topic.on.Store(true)
		return topic.store.NoteStateTopic(ctx, *topic.known.Load())
	})
	return name
}

func TestAnOperatorOfAnotherGroupLeavesTheOwnerAlone(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithoutTopics())
	name := claimAsInstance(t, newTopic(t, env))

	operator := newTopic(t, env, kit.Vars{"BRIDGE_GROUP": env.Name + "-wrong"})
	letters := operator.NewLetters(operator.snapshotPublisher)
	kit.Retry(t, "the topic to open", letters.Open)
	kit.Retry(t, "a record", func(ctx context.Context) error { return letters.Record(ctx, []Handling{{State: Dismissed}}, nil) })
	var v view
	if err := v.catchUp(t.Context(), operator.kafka, name); err != nil || v.group() != env.Name {
		t.Errorf("the owner is %q: %v", v.group(), err)
	}
}

func TestNoSnapshotIsWrittenToARecreatedTopicBeforeItsOwner(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithoutTopics())
	topic := newTopic(t, env)
	name := claimAsInstance(t, topic)
	var begun *SnapshotWriter
	kit.Retry(t, "a snapshot to begin", func(ctx context.Context) (err error) {
		begun, err = topic.BeginSnapshot(ctx, 0, "before")
		return err
	})

	env.DeleteTopic(name)
	env.CreateTopic(name, partitions, kit.TopicConfig{cleanupPolicy: "compact"})
	topic.snapshotPublisher = topic.kafka.NewPublisher(kafkaio.PublisherOptions{}) // with no route to the old topic to stop it
	if _, err := topic.BeginSnapshot(t.Context(), 1, "after"); !errors.Is(err, ErrOff) {
		t.Errorf("a new snapshot got %v", err)
	}
	if err := begun.Discard(t.Context()); !errors.Is(err, ErrOff) {
		t.Errorf("one that had begun got %v", err)
	}
	if _, cause, _, _ := topic.Claim(t.Context()); cause != "" {
		t.Errorf("the topic is off: %s", cause)
	}
}

func TestTheLettersOfADeletedTopicAreForgottenThoughTheNewOneHasNoLeaderAtFirst(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithoutTopics())
	proxy := kit.NewKafkaProxy(t, env.Vars["BRIDGE_KAFKA_BROKERS"])
	instance, operator := newTopic(t, env), newTopic(t, env, kit.Vars{"BRIDGE_KAFKA_BROKERS": proxy.Brokers()})
	name := claimAsInstance(t, instance)
	letters, letter := operator.NewLetters(operator.snapshotPublisher), []Handling{{State: Dismissed}}
	fill := func(ctx context.Context) error { return letters.Fill(ctx, letter) }
	kit.Retry(t, "a record", func(ctx context.Context) error { return letters.Record(ctx, letter, nil) })
	kit.Retry(t, "the old topic to be read", fill)

	env.DeleteTopic(name)
	claimAsInstance(t, instance)
	// With a log as long as the old one, no offset is out of range.
	others := instance.NewLetters(instance.kafka.NewPublisher(kafkaio.PublisherOptions{}))
	kit.Retry(t, "another letter's record", func(ctx context.Context) error {
		return others.Record(ctx, []Handling{{LetterKey: LetterKey{Offset: 1}, State: Replayed}}, nil)
	})
	proxy.Rewrite(kmsg.Metadata, func(reply kmsg.Response) {
		for _, topic := range reply.(*kmsg.MetadataResponse).Topics {
			for i := range topic.Partitions {
				if p := &topic.Partitions[i]; p.Partition == lettersPartition {
					p.Leader = -1
				}
			}
		}
	})
	if err := fill(t.Context()); !errors.Is(err, kafkaio.ErrNoLeader) {
		t.Fatalf("with no leader: %v", err)
	}
	proxy.Rewrite(kmsg.Metadata, nil)
	if kit.Retry(t, "the new topic to be read", fill); letter[0].State != Open {
		t.Errorf("the letter is %s", letter[0].State)
	}
}
