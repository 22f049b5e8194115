package events

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/metrics"
	"github.com/delaybridge/delaybridge/internal/statetopic"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// rig is a Topic that reaches Kafka through a proxy.
type rig struct {
	*kit.Env
	topic *Topic
	proxy *kit.KafkaProxy
	logs  *observer.ObservedLogs
}

func newRig(t *testing.T, overrides ...kit.Vars) rig {
	t.Parallel()
	env := kit.New(t, kit.WithoutTopics())
	proxy := kit.NewKafkaProxy(t, env.Vars["BRIDGE_KAFKA_BROKERS"])
	s := env.Settings(append(overrides, kit.Vars{"BRIDGE_KAFKA_BROKERS": proxy.Brokers()})...)
	client, store := s.NewKafka(), delaystore.New(s)
	t.Cleanup(func() { client.Close(); store.Close() })
	core, logs := observer.New(zap.InfoLevel)
	log := logging.New(zap.New(core))
	return rig{env, New(s, client, store, statetopic.New(s, client, store, log), metrics.New(""), log), proxy, logs}
}

func TestAHostedClustersRefusalTurnsEventsOff(t *testing.T) {
	r := newRig(t)
	r.proxy.Rewrite(kmsg.CreateTopics, func(reply kmsg.Response) {
		reply.(*kmsg.CreateTopicsResponse).Topics[0].ErrorCode = kerr.InvalidRequest.Code
	})
	if err := r.topic.Prepare(t.Context()); err != nil || r.topic.On() || !strings.Contains(r.topic.known.Off, "does not create") {
		t.Errorf("got %+v, %v", r.topic.known, err)
	}
}

func TestPrepareWaitsOnlyForKafka(t *testing.T) {
	r := newRig(t, kit.Vars{"BRIDGE_REDIS_URL": "redis://" + kit.FreeAddr(t)})
	r.CreateTopic(r.Events, 1, nil)
	if err := r.topic.Prepare(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestAStaleWordThatTheTopicIsMissingIsNoGapAndSkipsNoCheck(t *testing.T) {
	r := newRig(t)
	r.CreateTopic(r.Events, 1, nil)
	kit.Retry(t, "the topic", r.topic.Prepare)
	r.Produce(&kgo.Record{Topic: r.Events, Headers: kit.Headers(groupHeader, "another")})
	var once sync.Once
	r.proxy.Rewrite(kmsg.Metadata, func(reply kmsg.Response) {
		if topics := reply.(*kmsg.MetadataResponse).Topics; len(topics) == 1 {
			once.Do(func() { topics[0].ErrorCode = kerr.UnknownTopicOrPartition.Code })
		}
	})
	kit.Retry(t, "a check", r.topic.check)
	if created := r.logs.FilterMessage("created topic").Len(); created > 0 || r.topic.gapAt.Load() != 0 || r.topic.On() {
		t.Errorf("created %d times, a gap at %d, and on is %t", created, r.topic.gapAt.Load(), r.topic.On())
	}
}

func TestATopicThatAnotherHasCreatedAgainIsAGap(t *testing.T) {
	r := newRig(t)
	r.CreateTopic(r.Events, 1, nil)
	kit.Retry(t, "the topic", r.topic.Prepare)
	r.DeleteTopic(r.Events)
	r.CreateTopic(r.Events, 1, nil)
	if kit.Retry(t, "a check", r.topic.check); r.topic.gapAt.Load() == 0 {
		t.Error("no gap was noted")
	}
}

func TestADeliveryToTheTopicIsNoEvent(t *testing.T) {
	r := newRig(t)
	r.CreateTopic(r.Events, 1, nil)
	record := func(kind delay.EventKind, headers ...string) *kgo.Record {
		event := Event{Kind: kind, ID: "id", At: 1}
		return &kgo.Record{Topic: r.Events, Key: []byte("id"), Value: event.Append(nil), Headers: kit.Headers(headers...)}
	}
	r.Produce(record("delivered", groupHeader, r.Name), record("cancelled", groupHeader, r.Name, delay.HeaderDelayedID, "other"), record("cancelled"))
	var search Search
	kit.Retry(t, "the search", func(ctx context.Context) error {
		trail, err := OpenTrail(ctx, r.topic.kafka, r.Events, "id")
		if err == nil {
			search, err = trail.Before(ctx, trail.End, 10)
		}
		return err
	})
	if len(search.Events) != 1 || search.Events[0].Offset != 0 {
		t.Errorf("found %+v", search.Events)
	}
}
