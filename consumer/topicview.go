package consumer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/logging"
)

const (
	// viewInterval is how soon added partitions and recreated topics are noticed.
	viewInterval = 2 * time.Second
	viewPause    = 100 * time.Millisecond
)

// topicView is the latest metadata of the request topics.
type topicView struct {
	kafka   *kafkaio.Client
	log     logging.Logger
	topics  atomic.Pointer[map[string]kafkaio.Topic]
	doubted chan struct{}
}

func newTopicView(kafka *kafkaio.Client, log logging.Logger) *topicView {
	v := &topicView{kafka: kafka, log: log, doubted: make(chan struct{}, 1)}
	v.topics.Store(new(map[string]kafkaio.Topic))
	return v
}

// leader has an empty Addr while none is known. The id is the one to fetch by.
func (v *topicView) leader(p *partition) (kafkaio.Leader, kafkaio.TopicID) {
	topic := (*v.topics.Load())[p.topic.Name]
	if !p.topic.is(topic) {
		return kafkaio.Leader{}, topic.ID
	}
	leader, _ := topic.Leader(p.number())
	return leader, topic.ID
}

// doubt asks for fresh metadata soon.
func (v *topicView) doubt() {
	select {
	case v.doubted <- struct{}{}:
	default:
	}
}

// watch keeps the view fresh. On the group's leader it ends the generation,
// with an error, when the topics are no longer those that were dealt.
func (v *topicView) watch(ctx context.Context, gen *generation) error {
	names := slices.Clone(gen.subscribed)
	for _, topic := range gen.share.Topics {
		if !slices.Contains(names, topic.Name) {
			names = append(names, topic.Name)
		}
	}
	for {
		topics, err := v.kafka.Topics(ctx, names...)
		if err == nil {
			v.topics.Store(&topics)
		} else if ctx.Err() == nil {
			v.log.Complain("cannot read the request topics' metadata")(err)
		}
		for _, name := range gen.subscribed {
			if err == nil && changed(topics[name], gen.share.Topics) {
				return fmt.Errorf("request topic %q was created, deleted or given more partitions", name)
			}
		}

		if !backoff.Sleep(ctx, viewPause) {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-v.doubted:
		case <-time.After(viewInterval):
		}
	}
}

func changed(now kafkaio.Topic, dealt []dealtTopic) bool {
	i := slices.IndexFunc(dealt, func(t dealtTopic) bool { return t.Name == now.Name })
	if now.Err != nil {
		return i >= 0 && errors.Is(now.Err, kafka.UnknownTopicOrPartition)
	}
	// A topic that is known by name has lost partitions if it was recreated.
	return i < 0 || !dealt[i].is(now) || len(now.Leaders) > dealt[i].Partitions || dealt[i].byName() && len(now.Leaders) < dealt[i].Partitions
}
