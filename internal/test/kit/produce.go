package kit

import (
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Headers builds record headers from names and values in turn.
func Headers(namesAndValues ...string) []kgo.RecordHeader {
	headers := make([]kgo.RecordHeader, 0, len(namesAndValues)/2)
	for i := 0; i < len(namesAndValues); i += 2 {
		headers = append(headers, kgo.RecordHeader{Key: namesAndValues[i], Value: []byte(namesAndValues[i+1])})
	}
	return headers
}

// Millis spells an instant for delay-until.
func Millis(instant time.Time) string { return strconv.FormatInt(instant.UnixMilli(), 10) }

// Request builds a request for Target, on partition 0, from header names and values in turn. A
// delay-target among them wins, as the later of a repeated header does.
func (e *Env) Request(value string, headers ...string) *kgo.Record {
	return &kgo.Record{
		Topic:   e.Requests,
		Value:   []byte(value),
		Headers: append(Headers("delay-target", e.Target), Headers(headers...)...),
	}
}

// Cancel builds a cancel, on partition 0.
func (e *Env) Cancel(id string) *kgo.Record {
	return &kgo.Record{Topic: e.Requests, Headers: Headers("delay-action", "cancel", "delay-id", id)}
}

// OnPartition sets a record's partition and returns the record.
func OnPartition(partition int32, record *kgo.Record) *kgo.Record {
	record.Partition = partition
	return record
}

// Produce waits until Kafka has acknowledged the records, and fills in their offsets.
func (e *Env) Produce(records ...*kgo.Record) {
	e.t.Helper()
	e.ProduceWith(e.Client, records...)
}

// ProduceWith is Produce through a client from NewClient.
func (e *Env) ProduceWith(client *kgo.Client, records ...*kgo.Record) {
	e.t.Helper()
	ctx, cancel := patientContext()
	defer cancel()
	must(e.t, client.ProduceSync(ctx, records...).FirstErr(), "produce")
}

// SourceOf is the delayed-source of a request that has been produced.
func SourceOf(request *kgo.Record) string {
	return fmt.Sprintf("%s/%d/%d", request.Topic, request.Partition, request.Offset)
}

// LeaveTransactionOpen produces the records in a transaction, and returns the function that commits it.
func (e *Env) LeaveTransactionOpen(records ...*kgo.Record) (commit func()) {
	e.t.Helper()
	return e.BeginWith(e.NewClient(kgo.TransactionalID(e.Name), kgo.TransactionTimeout(2*Patience)), records...)
}

// BeginWith is LeaveTransactionOpen through a transactional client from NewClient.
func (e *Env) BeginWith(client *kgo.Client, records ...*kgo.Record) (commit func()) {
	e.t.Helper()
	must(e.t, client.BeginTransaction(), "begin a transaction")
	e.ProduceWith(client, records...)
	return func() {
		e.t.Helper()
		ctx, cancel := patientContext()
		defer cancel()
		must(e.t, client.EndTransaction(ctx, kgo.TryCommit), "commit a transaction")
	}
}
