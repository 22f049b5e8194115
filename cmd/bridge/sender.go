package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/broker"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// startupGrace lets a script send straight after it starts `bridge dev &`.
const startupGrace = 3 * time.Second

// A requestSender writes to the first request topic.
type requestSender struct {
	client     *broker.Client
	publisher  *broker.Publisher
	topic      string
	partitions []int
	// spare takes the requests with no id and no key, which so keep their order.
	spare int
}

func newRequestSender(ctx context.Context, s settings.Settings) (*requestSender, error) {
	client := s.NewKafka()
	topic, err := findRequestTopic(ctx, client, s.RequestTopics[0])
	if err != nil {
		client.Close()
		return nil, err
	}
	sender := &requestSender{
		client:    client,
		publisher: client.NewPublisher(broker.PublisherOptions{Compression: s.Compression}),
		topic:     topic.Name,
		spare:     rand.IntN(len(topic.Leaders)),
	}
	for partition := range topic.Leaders {
		sender.partitions = append(sender.partitions, partition)
	}
	return sender, nil
}

// findRequestTopic does not create the topic: that is for the bridge, which
// knows the configuration that it needs.
func findRequestTopic(ctx context.Context, client *broker.Client, name string) (broker.Topic, error) {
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

func (s *requestSender) close() { s.client.Close() }

// message places requests for one id, or one {tag}, on one partition, where
// their order is exact. Across partitions it would rest on timestamps, and a
// file has many lines in a millisecond.
func (s *requestSender) message(record kafka.Message, id string) broker.Message {
	placedBy := record.Key
	if id != "" {
		placedBy = []byte(id)
		_, afterBrace, _ := strings.Cut(id, "{")
		if tag, _, closed := strings.Cut(afterBrace, "}"); closed && tag != "" {
			placedBy = []byte(tag)
		}
	}
	partition := s.spare
	if placedBy != nil {
		partition = kafka.Murmur2Balancer{}.Balance(kafka.Message{Key: placedBy}, s.partitions...)
	}
	return broker.Message{Topic: s.topic, Partition: int32(partition), Key: record.Key, Value: record.Value, Headers: record.Headers}
}

// sendOne returns the request's place, as delayed-source will give it.
func (s *requestSender) sendOne(ctx context.Context, record kafka.Message, id string) (string, error) {
	messages := []broker.Message{s.message(record, id)}
	if err := s.publisher.Publish(ctx, messages); err != nil {
		return "", err
	}
	return fmt.Sprintf("%s/%d/%d", s.topic, messages[0].Partition, messages[0].Offset), nil
}
