package kafkaio

import (
	"errors"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
)

// ByKey leaves a Message's partition to its partitioner.
const ByKey int32 = -1

// Message is a record to publish and, afterwards, the result.
type Message struct {
	Topic       string
	Partition   int32 // ByKey or a number; placing it sets the one chosen
	Partitioner Partitioner
	Key, Value  []byte
	Headers     []kafka.Header

	Offset int64
	Err    error // see Judge
}

// MessageBatch is messages that go together to one partition.
type MessageBatch struct {
	Messages  []*Message
	Timestamp time.Time
}

// To returns the batch's partition.
func (b MessageBatch) To() TopicPartition {
	return TopicPartition{b.Messages[0].Topic, b.Messages[0].Partition}
}

// recordLists saves an eighth of all that a burst allocates.
var recordLists = sync.Pool{New: func() any { return new([]kgo.Record) }}

// records returns the batch as the client takes it. recycle may be called once all are written.
func (b MessageBatch) records() (records []kgo.Record, recycle func()) {
	list := recordLists.Get().(*[]kgo.Record)
	*list = slices.Grow(*list, len(b.Messages))
	records = (*list)[:len(b.Messages)]
	for i, m := range b.Messages {
		records[i] = kgo.Record{Topic: m.Topic, Partition: m.Partition, Key: m.Key, Value: m.Value, Headers: recordHeaders(m.Headers), Timestamp: b.Timestamp}
	}
	return records, func() {
		clear(records)
		recordLists.Put(list)
	}
}

// recordHeaders saves a copy. The conversion compiles only while the two types have the same fields.
func recordHeaders(headers []kafka.Header) []kgo.RecordHeader {
	return unsafe.Slice((*kgo.RecordHeader)(unsafe.SliceData(headers)), len(headers))
}

// Verdict is what a failed publish says about trying again.
type Verdict int

// The verdicts, from the most hopeful.
const (
	// Transient is an outage or anything unforeseen.
	Transient Verdict = iota
	// Missing means that the topic or partition does not exist or is forbidden.
	Missing
	// Refused means that the broker will never take this message.
	Refused
)

// Judge gives the verdict on an error from a Publisher or a Route.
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

// Batcher cuts one partition's queue into batches. A broker refuses a batch
// whole, so after a refusal they are halved until the message at fault is alone.
type Batcher struct{ limit int }

// Next returns the first messages of a queue, to be sent together.
func (b *Batcher) Next(queued int, at func(int) *Message) (batch []*Message) {
	// The bytes stay under a topic's default limit, with an allowance for each record's framing.
	// Larger batches are slower: the client grows a request's buffer anew after most collections.
	const maxBytes, recordOverhead = 256 << 10, 32
	if b.limit > 0 {
		queued = min(queued, b.limit)
	}
	batch = make([]*Message, 0, queued)
	for bytes := 0; len(batch) < queued; {
		m := at(len(batch))
		if bytes += payloadSize(m.Key, m.Value, m.Headers) + recordOverhead + 4*len(m.Headers); bytes > maxBytes && len(batch) > 0 {
			break
		}
		batch = append(batch, m)
	}
	return batch
}

// Failed takes a batch's error and how many of it were not written, and returns how many
// of the queue, from there on, have that error as their result. The rest are to be sent again.
func (b *Batcher) Failed(err error, unwritten, queued int) int {
	switch {
	case err == nil:
		b.limit = min(2*b.limit, 1<<20)
		return 0
	case Judge(err) != Refused:
		return queued // none may overtake
	case unwritten > 1:
		b.limit = unwritten / 2
		return 0
	}
	return 1
}
