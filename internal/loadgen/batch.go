package loadgen

import (
	"strconv"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

var (
	cancelAction = []byte("cancel")
	firstRun     = []byte("1")
	// sampleSource has the length of a real delayed-source.
	sampleSource = []byte("delay-requests/10/1000000")
)

// Batch builds a workload's records in memory that it uses again.
type Batch struct {
	Messages []kafkaio.Message

	workload *Workload
	numbers  []int
	headers  []kafka.Header
	text     []byte
}

// NewBatch returns an empty batch.
func (w *Workload) NewBatch() *Batch { return &Batch{workload: w} }

// Reset empties the batch.
func (b *Batch) Reset() {
	b.Messages, b.numbers, b.headers, b.text = b.Messages[:0], b.numbers[:0], b.headers[:0], b.text[:0]
}

// AddDelivery adds a message as the bridge would deliver it.
func (b *Batch) AddDelivery(topic string, n int) {
	b.add(topic, n, b.workload.Value(n),
		kafka.Header{Key: delay.HeaderDelayedID, Value: b.id(n)},
		kafka.Header{Key: delay.HeaderDelayedDue, Value: b.due(n)},
		kafka.Header{Key: delay.HeaderDelayedRun, Value: firstRun},
		kafka.Header{Key: delay.HeaderDelayedSource, Value: sampleSource})
}

func (b *Batch) addSchedule(topic string, n int, target []byte) {
	b.add(topic, n, b.workload.Value(n),
		kafka.Header{Key: delay.HeaderID, Value: b.id(n)},
		kafka.Header{Key: delay.HeaderTarget, Value: target},
		kafka.Header{Key: delay.HeaderUntil, Value: b.due(n)})
}

// addCancel uses the schedule's key, so that the two share a partition and their order is exact.
func (b *Batch) addCancel(topic string, n int) {
	b.add(topic, n, nil,
		kafka.Header{Key: delay.HeaderID, Value: b.id(n)},
		kafka.Header{Key: delay.HeaderAction, Value: cancelAction})
}

func (b *Batch) add(topic string, n int, value []byte, headers ...kafka.Header) {
	first := len(b.headers)
	b.headers, b.numbers = append(b.headers, headers...), append(b.numbers, n)
	b.Messages = append(b.Messages, kafkaio.Message{
		Topic: topic, Partition: kafkaio.ByKey,
		Key: b.keep(b.workload.AppendKey(b.text, n)), Value: value, Headers: b.headers[first:],
	})
}

func (b *Batch) id(n int) []byte { return b.keep(b.workload.AppendID(b.text, n)) }

func (b *Batch) due(n int) []byte {
	return b.keep(strconv.AppendInt(b.text, b.workload.Due(n).UnixMilli(), 10))
}

// keep takes b.text with something appended, and returns that something.
func (b *Batch) keep(extended []byte) []byte {
	added := extended[len(b.text):]
	b.text = extended
	return added
}

func idOf(m *kafkaio.Message) []byte   { return m.Headers[0].Value }
func isCancel(m *kafkaio.Message) bool { return m.Value == nil }
