package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// startupGrace lets a script send straight after it starts `bridge dev &`.
const startupGrace = 3 * time.Second

// A requestSender writes to the first request topic, and each cancel beside its schedule.
type requestSender struct {
	client     *kafkaio.Client
	publisher  *kafkaio.Publisher
	topic      string
	partitions []int
	// spare takes the requests with no id and no key, which so keep their order.
	spare int

	schedules *scheduleFinder
	// away holds the cancelled ids whose schedules are not where their ids would put them.
	away map[string]admin.Place
}

func newRequestSender(ctx context.Context, s settings.Settings, notices io.Writer) (*requestSender, error) {
	client := s.NewKafka()
	topic, err := findRequestTopic(ctx, client, s.RequestTopics[0])
	if err != nil {
		client.Close()
		return nil, err
	}
	sender := &requestSender{
		client:    client,
		publisher: client.NewPublisher(kafkaio.PublisherOptions{Compression: s.Compression}),
		topic:     topic.Name,
		away:      make(map[string]admin.Place),
		schedules: newScheduleFinder(s, client, notices),
		spare:     rand.IntN(len(topic.Leaders)),
	}
	for partition := range topic.Leaders {
		sender.partitions = append(sender.partitions, partition)
	}
	return sender, nil
}

// findRequestTopic does not create the topic: that is for the bridge, which
// knows the configuration that it needs.
func findRequestTopic(ctx context.Context, client *kafkaio.Client, name string) (kafkaio.Topic, error) {
	for giveUp := time.Now().Add(startupGrace); ; {
		topic, err := client.Topic(ctx, name)
		var advice string
		switch {
		case errors.Is(err, kafka.UnknownTopicOrPartition), errors.Is(err, kafka.LeaderNotAvailable):
			advice = "Start the bridge, which creates it, or set BRIDGE_REQUEST_TOPICS."
		case errors.Is(err, syscall.ECONNREFUSED):
			advice = "Start `bridge dev`, or set BRIDGE_KAFKA_BROKERS."
		default:
			return topic, err
		}
		if time.Now().After(giveUp) || !backoff.Sleep(ctx, 100*time.Millisecond) {
			return topic, fmt.Errorf("%w\n%s", err, advice)
		}
	}
}

func (s *requestSender) close() {
	s.schedules.close()
	s.client.Close()
}

// home places a request that has no schedule to follow.
func (s *requestSender) home(record kafka.Message, id string) admin.Place {
	partition := int32(s.spare)
	if id != "" {
		partition = admin.HomePartition(id, s.partitions)
	} else if record.Key != nil {
		partition = int32(kafka.Murmur2Balancer{}.Balance(record, s.partitions...))
	}
	return admin.Place{Topic: s.topic, Partition: partition}
}

// message sends every request for an id where its cancel goes. Across
// partitions their order would rest on timestamps, and a file has many lines in
// a millisecond.
func (s *requestSender) message(record kafka.Message, request delay.Request) kafkaio.Message {
	to, found := s.away[request.ID]
	if !found || !to.Takes(request) {
		to = s.home(record, admin.HomeKey(request))
	}
	record = to.Spell(record, request.ID)
	return kafkaio.Message{Topic: to.Topic, Partition: to.Partition, Key: record.Key, Value: record.Value, Headers: record.Headers}
}

// sendOne returns the request's place, as delayed-source will give it.
func (s *requestSender) sendOne(ctx context.Context, record kafka.Message, request delay.Request) (string, error) {
	if request.Cancel {
		s.findSchedules(ctx, []string{request.ID})
	}
	messages := []kafkaio.Message{s.message(record, request)}
	if err := s.publisher.Publish(ctx, messages); err != nil {
		return "", err
	}
	return fmt.Sprintf("%s/%d/%d", messages[0].Topic, messages[0].Partition, messages[0].Offset), nil
}

// findSchedules is called with the ids of cancels before their messages are made.
func (s *requestSender) findSchedules(ctx context.Context, ids []string) {
	ids = slices.DeleteFunc(ids, func(id string) bool { _, known := s.away[id]; return known })
	for i, place := range s.schedules.find(ctx, ids) {
		if place != nil && *place != s.home(kafka.Message{}, ids[i]) {
			s.away[ids[i]] = *place
		}
	}
}
