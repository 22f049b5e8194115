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
	"github.com/delaybridge/delaybridge/internal/broker"
	"github.com/delaybridge/delaybridge/internal/instance"
)

const (
	// viewInterval is how soon added partitions and recreated topics are noticed.
	viewInterval = 2 * time.Second
	viewPause    = 100 * time.Millisecond
)

// topicView is the latest metadata of the request topics.
type topicView struct {
	*instance.Instance
	topics  atomic.Pointer[map[string]broker.Topic]
	doubted chan struct{}
}

func newTopicView(in *instance.Instance) *topicView {
	v := &topicView{Instance: in, doubted: make(chan struct{}, 1)}
	v.topics.Store(new(map[string]broker.Topic))
	return v
}

// leader has an empty Addr while none is known.
func (v *topicView) leader(p *partition) broker.Leader {
	topic := (*v.topics.Load())[p.topic.Name]
	if topic.ID != p.topic.ID {
		return broker.Leader{}
	}
	leader, _ := topic.Leader(p.number())
	return leader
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
		topics, err := v.Kafka.Topics(ctx, names...)
		if err == nil {
			v.topics.Store(&topics)
		} else if ctx.Err() == nil {
			v.Complain("cannot read the request topics' metadata")(err)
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

func changed(now broker.Topic, dealt []dealtTopic) bool {
	i := slices.IndexFunc(dealt, func(t dealtTopic) bool { return t.Name == now.Name })
	if now.Err != nil {
		return i >= 0 && errors.Is(now.Err, kafka.UnknownTopicOrPartition)
	}
	return i < 0 || now.ID != dealt[i].ID || len(now.Leaders) > dealt[i].Partitions
}
