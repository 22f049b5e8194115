package broker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
)

// Verdict is what a failed publish says about trying again.
type Verdict int

// The verdicts, from the most hopeful.
const (
	// Transient is an outage or anything unforeseen. The message may have been written.
	Transient Verdict = iota
	// Missing means that the topic or partition does not exist or is forbidden.
	Missing
	// Refused means that the broker will never take this message.
	Refused
)

// Judge gives the verdict on an error from a Publisher.
func Judge(err error) Verdict {
	code, _ := errors.AsType[kafka.Error](err)
	switch code {
	case kafka.UnknownTopicOrPartition, kafka.TopicAuthorizationFailed:
		return Missing
	case kafka.MessageSizeTooLarge, kafka.RecordListTooLarge, kafka.InvalidRecord, kafka.InvalidTopic:
		return Refused
	default:
		return Transient
	}
}

// TooLarge reports whether the broker refused a message for its size.
func TooLarge(err error) bool {
	return errors.Is(err, kafka.MessageSizeTooLarge) || errors.Is(err, kafka.RecordListTooLarge)
}

type topicPartition struct {
	topic     string
	partition int32
}

type outage struct{ since, last time.Time }

type brokerTrouble struct {
	overdue int  // requests unanswered for longer than the patience
	silent  bool // one of them timed out, and no probe has been answered since
	probing bool
}

// troubles remembers what is failing, so that only the first publish to meet a
// fault waits for it and the later ones fail at once.
type troubles struct {
	client   *Client
	patience time.Duration

	mu         sync.Mutex
	brokers    map[string]*brokerTrouble
	partitions map[topicPartition]outage
}

// worthWaiting records a failure, and says whether the partition's outage is young.
func (t *troubles) worthWaiting(tp topicPartition) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	o := t.partitions[tp]
	if now.Sub(o.last) > time.Minute {
		o.since = now
	}
	if len(t.partitions) > maxRoutes {
		clear(t.partitions)
	}
	t.partitions[tp] = outage{o.since, now}
	return now.Sub(o.since) < t.patience
}

func (t *troubles) recovered(tp topicPartition) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.partitions, tp)
}

// watch times a request to addr. Its result must be passed to the function returned.
func (t *troubles) watch(addr string) func(error) {
	update := func(overdue int, silent bool) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.brokers[addr] == nil {
			t.brokers[addr] = &brokerTrouble{}
		}
		b := t.brokers[addr]
		b.overdue, b.silent = b.overdue+overdue, b.silent || silent
	}
	timer := time.AfterFunc(t.patience, func() { update(1, false) })
	return func(err error) {
		if !timer.Stop() {
			update(-1, err != nil)
		}
	}
}

// hung returns an error while the broker at addr is not answering.
func (t *troubles) hung(ctx context.Context, addr string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	b := t.brokers[addr]
	if b == nil || b.overdue <= 0 && !b.silent {
		return nil
	}
	if b.silent && !b.probing {
		b.probing = true
		go t.probe(ctx, addr, b)
	}
	return fmt.Errorf("broker %s is not answering", addr)
}

func (t *troubles) probe(ctx context.Context, addr string, b *brokerTrouble) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	_, err := t.client.topicsAt(ctx, addr, nil)
	t.mu.Lock()
	defer t.mu.Unlock()
	b.probing, b.silent = false, err != nil
}
