package consumer

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/segmentio/kafka-go"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/parse/doubts"
	"github.com/delaybridge/delaybridge/internal/parse/etf1"
	"github.com/delaybridge/delaybridge/internal/parse/resume"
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
	allows func(target string) error
	sizes  prometheus.Observer
	// log is set to nil after the one warning that it is for.
	log *zap.Logger

	routes  map[[2]string]*entry.Route
	entry   entry.Entry // the one in work, which would otherwise be allocated for each record
	headers []kafka.Header
	// block is carved into entries, and freed when all of them are stored.
	block []byte
}

func newTranslator(allows func(target string) error, sizes prometheus.Observer, log *zap.Logger) *translator {
	return &translator{allows: allows, sizes: sizes, log: log, routes: make(map[[2]string]*entry.Route)}
}

// translate appends the changes that the store needs for a record: none or one, or for a cancel-all one for each shard.
func (t *translator) translate(changes []change, r *fetchRequest, record *kafkaio.Record, now int64) []change {
	p, size := r.partition, record.Size()
	if size > kafkaio.MaxRecordBytes {
		record.Limit()
	}
	e := &t.entry
	*e = entry.Entry{
		Source: p.source, Offset: record.Offset, Arrival: r.next.Arrival, RequestTopic: p.topic.Name,
		Timestamp: min(record.Timestamp, entry.MaxTimestamp), Partition: delay.AnyPartition,
		Key: record.Key, Value: record.Value,
	}
	if e.Timestamp < 0 {
		e.Timestamp = now
	}

	request, key, err := parse(record, p.topic.ETF1)
	if err == nil && !p.topic.ETF1 && record.Offset < r.mark.GrammarSince {
		err = checkGrammar1(record.Headers)
	}
	if err == nil && request.Due.UnixMilli() > entry.MaxTimestamp {
		err = &delay.Error{Code: delay.CodeBadValue, Message: fmt.Sprintf(
			"the record's timestamp %d is thousands of years ahead; give it in milliseconds, or set message.timestamp.type=LogAppendTime on the request topic", record.Timestamp)}
	}
	result := classify(request, err)
	if err == nil && request.CancelAll {
		return t.cancelAll(changes, r, e, request.Labels)
	}
	var resumed resume.State
	if err == nil {
		t.accept(e, request, key, record, p.topic.ETF1)
	}
	if err == nil && !request.Cancel && !p.topic.ETF1 {
		resumed = t.resume(e, record, now)
	}
	if err != nil {
		t.refuse(e, record, err, now)
	} else if e.Target != "" {
		err = t.checkTarget(e, &r.mark, record, now)
	}
	if err != nil {
		result |= refused
	}
	var window *shard.Window
	if e.ID != "" {
		window = windowOf(e, &request, &resumed)
	} else {
		e.ID, e.Opaque = e.Source.OpaqueID(e.Offset, record.Timestamp), true
	}

	c := change{shard: entry.ShardOf(e.ID), after: r.next, outcome: result}
	if record.Offset < r.stored[c.shard] {
		return changes
	}
	if record.Offset < r.mark.Offset {
		c.outcome |= replayed
	}
	if resumed.OnlyOpensWindow() {
		c.Change = window.Alone()
		return append(changes, c)
	}
	if request.Ensure && err == nil {
		c.ensure = newEnsure(e, record.Headers)
	}
	if done := r.mark.doneFor(e); e.Kind == entry.Schedule && done.Covers(e) {
		e.SkipDone(done.Skip, done.Through, r.mark.Ensures)
	}
	if e.Kind == entry.Finished && e.Opaque {
		return changes
	}
	t.sizes.Observe(float64(size))
	c.Change = t.encode(e, size)
	c.Window, c.Quiet = window, c.outcome&replayed != 0 && r.mark.Covers(new(entry.NoteFor(e)))
	return append(changes, c)
}

func (t *translator) cancelAll(changes []change, r *fetchRequest, e *entry.Entry, label string) []change {
	e.Kind = entry.Cancel
	result := cancelAllType
	if e.Offset < r.mark.Offset {
		result |= replayed
	}
	for n := range entry.Shards {
		if e.ID = entry.LabelID(n, label); e.Offset >= r.stored[n] {
			c := change{Change: t.encode(e, 0), shard: n, after: r.next, outcome: result}
			c.Quiet, result = true, counted
			changes = append(changes, c)
		}
	}
	return changes
}

// parse also returns the key to deliver.
func parse(record *kafkaio.Record, inETF1 bool) (delay.Request, []byte, error) {
	at := time.UnixMilli(record.Timestamp)
	if inETF1 && record.Fault == nil {
		return etf1.Parse(record.Key, record.Value, record.Headers, at)
	}
	request, err := delay.Parse(record.Headers, at)
	switch {
	case err == nil && (request.Cancel || request.CancelAll) && !inETF1:
		// A cancel stands however large its value is.
	case errors.Is(record.Fault, kafkaio.ErrOversized):
		err = &delay.Error{Code: delay.CodeOverLimit, Message: fmt.Sprintf(
			"the record is %v; store the payload elsewhere and send a reference, or send smaller batches; this letter goes without its value", record.Fault)}
	case record.Fault != nil:
		err = &delay.Error{Code: delay.CodeBadValue, Message: fmt.Sprintf("the record cannot be read: %v; send it again", record.Fault)}
	case err == nil && record.Timestamp < 0:
		err = &delay.Error{Code: delay.CodeBadValue, Message: "the record has no timestamp to count from; give it one, or set message.timestamp.type=LogAppendTime on the request topic"}
	}
	return request, record.Key, err
}

func (t *translator) accept(e *entry.Entry, request delay.Request, key []byte, record *kafkaio.Record, inETF1 bool) {
	if t.log != nil && doubts.IsQuoted(request.ID) {
		t.log.Warn("a "+delay.HeaderID+" "+doubts.QuotedID, zap.String("id", request.ID), zap.ByteString("source", e.AppendSource(nil)))
		t.log = nil
	}
	if e.ID = request.ID; request.Cancel {
		e.Kind = entry.Cancel
		return
	}
	e.Target, e.Partition, e.Loop, e.ETF1, e.Key = request.Target, request.Partition, request.Loop, inETF1, key
	e.Due, e.Run, e.Jitter = max(request.Due.UnixMilli(), 1), 1, request.Jitter.Milliseconds()
	e.ExpireAfter, e.Labels = request.ExpireAfter.Milliseconds(), request.Labels

	t.headers = t.headers[:0]
	for _, h := range record.Headers {
		if inETF1 || !delay.IsRequestHeader(h.Key) && !delay.IsDeliveryHeader(h.Key) {
			t.headers = append(t.headers, h)
		}
	}
	e.Headers = t.headers
}

// resume gives an imported request what its first one had.
func (t *translator) resume(e *entry.Entry, record *kafkaio.Record, now int64) resume.State {
	state := resume.Of(record.Headers)
	if state.Kind == "" {
		return state
	}
	e.Origin, e.Run, e.ETF1 = new(state.Origin), state.Run, state.ETF1
	if state.Kind == resume.Letter {
		e.Due = min(e.Timestamp, now)
	} else if !state.ETF1 {
		return state
	}
	t.headers = t.headers[:0]
	for _, h := range record.Headers {
		name, kept := strings.CutPrefix(h.Key, resume.KeptPrefix)
		if kept || !delay.IsRequestHeader(name) && !delay.IsDeliveryHeader(name) {
			t.headers = append(t.headers, kafka.Header{Key: name, Value: h.Value})
		}
	}
	e.Headers = t.headers
	return state
}

// checkTarget refuses e if its target is denied. The settings may have changed
// since the request was first read, and what it did then to an earlier schedule
// of its id has to stand: an accepted request replaced it, a refused one did not.
func (t *translator) checkTarget(e *entry.Entry, m *mark, record *kafkaio.Record, now int64) error {
	id, err := e.ID, t.allows(e.Target)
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
	pending := (before == wasAllowed || before == forgotten) && m.doneFor(e).Skip(e)
	if before == wasAllowed && !pending {
		e.Kind = entry.Finished
		return nil
	}
	if t.refuse(e, record, err, now); pending {
		// Taking its letter for sent would lose it without a word.
		e.Due = max(now, m.Of(e.Target).Through+1)
	}
	if before == wasAllowed {
		e.ID = id // so that a later cancel or replacement still reaches it
	}
	return err
}

// refuse makes e the request's dead letter. It is stored like any schedule,
// which gives it retries and replay safety, and under no caller's id, which
// leaves a pending schedule of that id alone.
func (t *translator) refuse(e *entry.Entry, record *kafkaio.Record, reason error, now int64) {
	refusal, coded := errors.AsType[*delay.Error](reason)
	if !coded {
		refusal = &delay.Error{Code: delay.CodeBadValue, Message: reason.Error()}
	}
	e.Origin = nil // the letter names the request that was refused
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
	var route entry.Route
	c := shard.ChangeOf(e, t.route)
	if c.Route != nil {
		route = *c.Route
	} else {
		size = 0
	}

	const overhead = 96
	if size > blockBytes/4 {
		c.Data = e.Append(nil, route)
	} else {
		if cap(t.block) < size+overhead {
			t.block = make([]byte, 0, blockBytes)
		}
		c.Data = e.Append(t.block, route)
		t.block = c.Data[len(c.Data):]
	}
	// They point into the fetch's buffer.
	clear(t.headers)
	e.Key, e.Value = nil, nil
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
