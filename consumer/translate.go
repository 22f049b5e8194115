package consumer

import (
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/broker"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/etf1"
	"github.com/delaybridge/delaybridge/internal/instance"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	blockBytes = 64 << 10
	// maxRoutes caps the cache, since producers choose the targets.
	maxRoutes = 4096
)

// translator turns records into changes for the store. Every decision follows
// from the record and the partition's mark, so a replay decides the same.
type translator struct {
	*instance.Instance
	routes  map[[2]string]*entry.Route
	headers []kafka.Header
	// block is carved into entries, and freed when all of them are stored.
	block []byte
}

func newTranslator(in *instance.Instance) *translator {
	return &translator{Instance: in, routes: make(map[[2]string]*entry.Route)}
}

// translate reports false if the store has no need of the record.
func (t *translator) translate(r *fetchRequest, record *broker.Record, now int64) (change, bool) {
	p, size := r.partition, record.Size()
	if size > broker.MaxRecordBytes {
		record.Limit()
	}
	e := entry.Entry{
		Source: p.source, Offset: record.Offset, Arrival: r.next.Arrival, RequestTopic: p.topic.Name,
		Timestamp: min(record.Timestamp, entry.MaxTimestamp), Partition: delay.AnyPartition,
		Key: record.Key, Value: record.Value,
	}
	if e.Timestamp < 0 {
		e.Timestamp = now
	}

	request, key, err := parse(record, p.topic.ETF1)
	result := classify(request, err)
	if err == nil {
		t.accept(&e, request, key, record, p.topic.ETF1)
	}
	if err != nil {
		t.refuse(&e, record, err, now)
	} else if !request.Cancel {
		err = t.checkTarget(&e, &r.mark, record, now)
	}
	if err != nil {
		result |= refused
	}
	if e.ID == "" {
		e.ID, e.Opaque = e.Source.OpaqueID(e.Offset, record.Timestamp), true
	}

	c := change{shard: entry.ShardOf(e.ID), after: r.next, outcome: result}
	if record.Offset < r.stored[c.shard] {
		return c, false
	}
	if record.Offset < r.mark.Offset {
		c.outcome |= replayed
	}
	if e.Kind == entry.Schedule && !r.mark.done().Skip(&e) {
		e.Kind = entry.Finished
	}
	if e.Kind == entry.Finished && e.Opaque {
		return c, false
	}
	t.Metrics.MessageSize.Observe(float64(size))
	c.Change = t.encode(&e, size)
	return c, true
}

// parse also returns the key to deliver.
func parse(record *broker.Record, inETF1 bool) (delay.Request, []byte, error) {
	at := time.UnixMilli(record.Timestamp)
	if inETF1 && record.Fault == nil {
		return etf1.Parse(record.Key, record.Value, record.Headers, at)
	}
	request, err := delay.Parse(record.Headers, at)
	switch {
	case err == nil && request.Cancel && !inETF1:
		// A cancel stands however large its value is.
	case errors.Is(record.Fault, broker.ErrOversized):
		err = &delay.Error{Code: delay.CodeOverLimit, Message: fmt.Sprintf(
			"the record is %v; store the payload elsewhere and send a reference, or send smaller batches; this letter goes without its value", record.Fault)}
	case record.Fault != nil:
		err = &delay.Error{Code: delay.CodeBadValue, Message: fmt.Sprintf("the record cannot be read: %v; send it again", record.Fault)}
	case err == nil && record.Timestamp < 0:
		err = &delay.Error{Code: delay.CodeBadValue, Message: "the record has no timestamp to count from; give it one, or set message.timestamp.type=LogAppendTime on the request topic"}
	}
	return request, record.Key, err
}

func (t *translator) accept(e *entry.Entry, request delay.Request, key []byte, record *broker.Record, inETF1 bool) {
	if e.ID = request.ID; request.Cancel {
		e.Kind = entry.Cancel
		return
	}
	e.Target, e.Partition, e.Loop, e.ETF1, e.Key = request.Target, request.Partition, request.Loop, inETF1, key
	e.Due, e.Run, e.Jitter = max(request.Due.UnixMilli(), 1), 1, request.Jitter.Milliseconds()

	t.headers = t.headers[:0]
	for _, h := range record.Headers {
		if inETF1 || !delay.IsRequestHeader(h.Key) && !delay.IsDeliveryHeader(h.Key) {
			t.headers = append(t.headers, h)
		}
	}
	e.Headers = t.headers
}

// checkTarget refuses e if its target is denied. The settings may have changed
// since the request was first read, and what it did then to an earlier schedule
// of its id has to stand: an accepted request replaced it, a refused one did not.
func (t *translator) checkTarget(e *entry.Entry, m *mark, record *broker.Record, now int64) error {
	id, err := e.ID, t.Settings.CheckTarget(e.Target)
	before := m.standingOf(e.Target, e.Offset)
	if err == nil && before == wasDenied {
		err = deniedBefore(e.Target)
	}
	if err == nil {
		return nil
	}
	if before == judgedNow {
		m.deny(e.Target, e.Offset)
	}
	pending := (before == wasAllowed || before == forgotten) && m.done().Skip(e)
	if before == wasAllowed && !pending {
		e.Kind = entry.Finished
		return nil
	}
	if t.refuse(e, record, err, now); pending {
		// Taking its letter for sent would lose it without a word.
		e.Due = max(now, m.Through+1)
	}
	if before == wasAllowed {
		e.ID = id // so that a later cancel or replacement still reaches it
	}
	return err
}

// refuse makes e the request's dead letter. It is stored like any schedule,
// which gives it retries and replay safety, and under no caller's id, which
// leaves a pending schedule of that id alone.
func (t *translator) refuse(e *entry.Entry, record *broker.Record, reason error, now int64) {
	refusal, coded := errors.AsType[*delay.Error](reason)
	if !coded {
		refusal = &delay.Error{Code: delay.CodeBadValue, Message: reason.Error()}
	}
	t.headers = append(append(t.headers[:0], record.Headers...),
		kafka.Header{Key: delay.HeaderDelayedSource, Value: e.AppendSource(nil)},
		kafka.Header{Key: delay.HeaderErrorCode, Value: []byte(refusal.Code)},
		kafka.Header{Key: delay.HeaderError, Value: []byte(refusal.Message)})
	*e = entry.Entry{
		Source: e.Source, Offset: e.Offset, Timestamp: e.Timestamp, Arrival: e.Arrival, RequestTopic: e.RequestTopic,
		Partition: delay.AnyPartition, Progress: entry.Progress{Due: min(e.Timestamp, now), Run: 1}, Key: record.Key, Value: record.Value, Headers: t.headers,
	}
}

func (t *translator) encode(e *entry.Entry, size int) shard.Change {
	c := shard.Change{ID: e.ID, Kind: e.Kind, At: e.Timestamp}
	var route entry.Route
	if e.Kind == entry.Schedule {
		c.Route, c.At = t.route(e.Target, e.RequestTopic), e.FireAt()
		route = *c.Route
	} else {
		size = 0
	}

	const overhead = 64
	if size > blockBytes/4 {
		c.Data = e.Append(nil, route)
	} else {
		if cap(t.block) < size+overhead {
			t.block = make([]byte, 0, blockBytes)
		}
		c.Data = e.Append(t.block, route)
		t.block = c.Data[len(c.Data):]
	}
	clear(t.headers) // they point into the fetch's buffer
	return c
}

func (t *translator) route(target, requestTopic string) *entry.Route {
	key := [2]string{target, requestTopic}
	route := t.routes[key]
	if route == nil {
		if len(t.routes) >= maxRoutes {
			clear(t.routes)
		}
		route = new(entry.NewRoute(target, requestTopic))
		t.routes[key] = route
	}
	return route
}
