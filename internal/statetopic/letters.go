package statetopic

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

// maxPruned bounds what one write spends on the records of letters that Kafka has deleted.
const maxPruned = 10_000

// LetterState says whether a dead letter has been dealt with.
type LetterState string

// The states of a letter. One that has no record is open.
const (
	Open      LetterState = "open"
	Replayed  LetterState = "replayed"
	Dismissed LetterState = "dismissed"
)

// LetterKey is a letter's place in the dead-letter topic.
type LetterKey struct {
	Partition int32
	Offset    int64
}

// Handling records what was done with a letter. Times are Unix milliseconds.
type Handling struct {
	LetterKey `json:"-"`
	State     LetterState `json:"state"`
	At        int64       `json:"at"`
	// LetterAt is the letter's timestamp, since a topic that is created again gives its offset to another.
	LetterAt int64 `json:"letter_at"`
}

// Letters knows what was done with each dead letter. It is safe for concurrent use.
type Letters struct {
	// turn has room for one, who may use the rest.
	turn    chan struct{}
	claimer claimer
	topic   kafkaio.Topic
	next    int64
	table   letterTable
}

// NewLetters returns a Letters that writes through publisher.
func (t *Topic) NewLetters(publisher *kafkaio.Publisher) *Letters {
	return &Letters{turn: make(chan struct{}, 1), claimer: claimer{Topic: t, publisher: publisher}}
}

// Fill sets each State and At from the letter's key and LetterAt. Its error is ErrOff if the topic is not this deployment's to read.
func (l *Letters) Fill(ctx context.Context, letters []Handling) error {
	return l.inTurn(ctx, func() error {
		err := l.catchUp(ctx)
		for i := 0; err == nil && i < len(letters); i++ {
			l.table.fill(&letters[i])
		}
		return err
	})
}

// Open returns nil if Record can be expected to work.
func (l *Letters) Open(ctx context.Context) error {
	return l.inTurn(ctx, func() error { return l.claimer.open(ctx, "record what is done with a dead letter") })
}

// Record follows Open. It also deletes some records of letters from before starts, the dead-letter topic's first offsets.
func (l *Letters) Record(ctx context.Context, handled []Handling, starts []int64) error {
	return l.inTurn(ctx, func() error {
		if err := l.catchUp(ctx); err != nil {
			return err
		}
		var messages []kafkaio.Message
		for _, key := range l.table.before(starts, maxPruned) {
			messages = append(messages, kafkaio.Message{Topic: l.topic.Name, Partition: lettersPartition, Key: []byte(key.String())})
		}
		for _, h := range handled {
			m, err := message(l.topic.Name, h.String(), h)
			if err != nil {
				return err
			}
			m.Partition = lettersPartition
			messages = append(messages, m)
		}
		return l.claimer.publisher.Publish(ctx, messages)
	})
}

func (l *Letters) inTurn(ctx context.Context, work func() error) error {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// catchUp reads on to the end, or from the start if the log is another one.
func (l *Letters) catchUp(ctx context.Context) error {
	topic, err := l.ownTopic(ctx)
	if err != nil {
		return err
	}
	if topic.Name != l.topic.Name || topic.ID != l.topic.ID {
		l.table = nil
	}
	leader, err := topic.Leader(lettersPartition)
	if err == nil && l.table == nil {
		if l.next, err = l.claimer.kafka.Offset(ctx, leader.Addr, topic.Name, lettersPartition, kafkaio.LogStart); err == nil {
			l.table = make(letterTable)
		}
	}
	if l.topic = topic; err == nil {
		l.next, err = l.claimer.kafka.ReadRange(ctx, topic, lettersPartition, l.next, math.MaxInt64, l.take)
	}
	if errors.Is(err, kafka.OffsetOutOfRange) {
		l.table = nil
	}
	return err
}

// ownTopic writes nothing, and so suits a user who may only read. It can do without Redis.
func (l *Letters) ownTopic(ctx context.Context) (kafkaio.Topic, error) {
	c := &l.claimer
	if c.known.Load().Name == "" {
		brief, cancel := context.WithTimeout(ctx, copyPatience)
		_ = c.Recall(brief) // the settings will do, unless the first request topic has changed
		cancel()
	}
	name, err := c.name(ctx)
	if err == nil {
		err = c.view.catchUp(ctx, c.kafka, name)
	}
	switch {
	case errors.Is(err, kafka.TopicAuthorizationFailed):
		return kafkaio.Topic{}, fmt.Errorf("%w, so the letters' states are unknown: %s is forbidden. %s", ErrOff, name, Grant(name))
	case isAbsent(err), err == nil && (!c.owns(&c.view) || len(c.view.topic.Leaders) < partitions):
		return kafkaio.Topic{}, fmt.Errorf("%w, so the letters' states are unknown: no instance has claimed %s. bridge doctor says why", ErrOff, name)
	case err != nil:
		return kafkaio.Topic{}, err
	}
	return c.view.topic, c.view.checkFormat()
}

func (l *Letters) take(r *kafkaio.Record) bool {
	place, isLetter := strings.CutPrefix(string(r.Key), letterPrefix)
	partitionText, offsetText, _ := strings.Cut(place, "/")
	partition, partitionErr := strconv.ParseUint(partitionText, 10, 31)
	offset, offsetErr := strconv.ParseUint(offsetText, 10, 63)
	if isLetter && partitionErr == nil && offsetErr == nil && len(r.Headers) == 0 {
		h := Handling{LetterKey: LetterKey{int32(partition), int64(offset)}}
		if _, body, ours := unwrap(r.Value); !ours || json.Unmarshal(body, &h) != nil {
			h.State = Open
		}
		l.table.set(h)
	}
	return true
}

// String returns the key of the letter's record.
func (k LetterKey) String() string {
	return fmt.Sprintf("%s%d/%d", letterPrefix, k.Partition, k.Offset)
}
