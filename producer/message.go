package producer

import (
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/broker"
	"github.com/delaybridge/delaybridge/internal/etf1"
)

const addedHeaders = 4

// pack builds the record for each parcel. Their headers share two allocations.
func (c *courier) pack(parcels []parcel) []broker.Message {
	const numberBytes = 40 // a due time, a run, a partition and an offset, as they usually are
	headerCount, textBytes := 0, 0
	for i := range parcels {
		headerCount += len(parcels[i].Headers) + addedHeaders
		textBytes += len(parcels[i].ID) + len(parcels[i].RequestTopic) + numberBytes
	}
	headers, text := make([]kafka.Header, 0, headerCount), make([]byte, 0, textBytes)
	// add takes what was appended to text as a header's value.
	add := func(name string, grown []byte) {
		headers, text = append(headers, kafka.Header{Key: name, Value: grown}), grown[len(grown):]
	}

	messages := make([]broker.Message, len(parcels))
	for i := range parcels {
		p := &parcels[i]
		if p.Damage != nil {
			messages[i] = c.damaged(p)
			continue
		}
		m := &messages[i]
		*m = broker.Message{
			Topic: p.Target, Partition: p.Partition, Partitioner: broker.Partitioner(c.Settings.Partitioner),
			Key: p.Key, Value: p.Value, Headers: p.Headers,
			NotBefore: p.fireAt, // the publisher's clock may be a little behind Redis's
		}
		if p.isLetter() {
			m.Topic = c.Settings.DeadLetterTopic
			continue
		}

		if headers = append(headers, p.Headers...); p.ETF1 {
			m.Partitioner = broker.CRC32
			headers = etf1.AppendHeaders(headers, p.ID, p.RequestTopic, time.UnixMilli(p.Timestamp))
		}
		add(delay.HeaderDelayedID, append(text, p.ID...))
		add(delay.HeaderDelayedDue, strconv.AppendInt(text, p.Due, 10))
		add(delay.HeaderDelayedRun, strconv.AppendInt(text, p.Run, 10))
		add(delay.HeaderDelayedSource, p.AppendSource(text))
		m.Headers, headers = headers[:len(headers):len(headers)], headers[len(headers):]
	}
	return messages
}
