package kafkaio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/backoff"
)

// endTimeout is how long the outcome of a commit is waited for.
const endTimeout = 3 * time.Second

// ErrAborted is the result of a batch that was not written through no fault of its partition's.
var ErrAborted = errors.New("its transaction failed")

// Line is a series of transactions, one at a time: Write, as often as needed, and then End.
type Line struct {
	*Transactor
	reserve int

	id       string
	producer *kafkaProducer // nil until it is needed
	open     bool
	// broken means that the producer cannot go on, and silent has the partitions to blame.
	broken bool
	silent []TopicPartition
}

// NewLine returns a line that leaves so many ids to the others.
func (t *Transactor) NewLine(reserve int) *Line {
	l := &Line{Transactor: t, reserve: reserve}
	t.lines = append(t.lines, l)
	return l
}

// Write adds batches for different partitions to the transaction, and returns their errors. One with no answer within
// patience gets ErrUnanswered. After any error, the transaction can only be aborted.
func (l *Line) Write(batches []MessageBatch, patience time.Duration) []error {
	if err := l.begin(patience); err != nil {
		return slices.Repeat([]error{aborted(err)}, len(batches))
	}
	errs := l.produce(batches, patience)
	l.judge(batches, errs)
	for i, b := range batches {
		if errs[i] != nil && Judge(errs[i]) != Refused {
			l.publisher.Doubt(b.To().Topic)
		}
	}
	return errs
}

// aborted keeps the cause as text, so that it cannot pass for a verdict on the batch.
func aborted(cause error) error { return fmt.Errorf("%w: %s", ErrAborted, cause.Error()) }

func (l *Line) begin(patience time.Duration) error {
	if l.open {
		return nil
	}
	ctx, cancel := context.WithTimeout(l.life, max(patience, lookupTimeout))
	defer cancel()
	if l.producer == nil {
		if err := l.connect(ctx); err != nil {
			return err
		}
	}
	// BeginTransaction would wait for the id without end.
	_, _, err := l.producer.ProducerID(ctx)
	if err == nil {
		err = l.producer.BeginTransaction()
	}
	l.open, l.broken = true, err != nil
	return explainID(l.id, err)
}

func (l *Line) connect(ctx context.Context) (err error) {
	for l.id == "" {
		if l.options.MayFence() {
			l.id = l.take(l.reserve)
		}
		if l.id == "" && !backoff.Sleep(ctx, 2*time.Millisecond) {
			return errors.New("no transactional id is free: their last transactions have not ended")
		}
	}
	l.producer, err = newProducer(l.publisher.client, l.publisher.options,
		kgo.TransactionalID(l.id), kgo.TransactionTimeout(TransactionTimeout), kgo.ManualFlushing(), kgo.ConcurrentTransactionsBackoff(2*time.Millisecond))
	return err
}

// produce returns the client's own errors.
func (l *Line) produce(batches []MessageBatch, patience time.Duration) []error {
	var mu sync.Mutex
	over, errs, left, unanswered := false, make([]error, len(batches)), make([]int, len(batches)), len(batches)
	answered := make(chan struct{})
	for i, b := range batches {
		records, recycle := b.records()
		left[i] = len(records)
		promise := func(_ *kgo.Record, err error) {
			mu.Lock()
			defer mu.Unlock()
			if over {
				return // the messages are the caller's again
			}
			errs[i], left[i] = cmp.Or(errs[i], err), left[i]-1
			if left[i] > 0 {
				return
			}
			for n, m := range b.Messages {
				m.Offset = records[n].Offset
			}
			if errs[i] == nil {
				recycle()
			}
			if unanswered--; unanswered == 0 {
				close(answered)
			}
		}
		for n := range records {
			l.producer.Produce(context.Background(), &records[n], promise)
		}
	}
	go l.producer.Flush(l.producer.life) // the promises have the results

	// The time for which a broker has asked to be left alone does not count.
	for wait := patience; wait > 0; {
		select {
		case <-answered:
			wait = 0
		case <-time.After(wait):
			wait = time.Until(l.publisher.client.Throttle(ThrottleProduce).Until.Add(patience))
		}
	}
	mu.Lock()
	defer mu.Unlock()
	over = true
	for i := range errs {
		if left[i] > 0 {
			errs[i] = ErrUnanswered
		}
	}
	return errs
}

// judge explains the client's errors, and spares the batches that failed with their producer or for another's topic.
func (l *Line) judge(batches []MessageBatch, errs []error) {
	anyWritten := slices.Contains(errs, nil)
	forbidden := l.forbidden(batches, errs)
	for i, err := range errs {
		switch to := batches[i].To(); {
		case err == nil:
			continue
		case errors.Is(err, kerr.TopicAuthorizationFailed) && len(forbidden) == 0:
			errs[i] = errors.New("some topic of its transaction is forbidden") // each is then tried apart
		case isProducers(err), errors.Is(err, kerr.TopicAuthorizationFailed) && !forbidden[to.Topic]:
			errs[i] = aborted(err)
		case errors.Is(err, ErrUnanswered) && anyWritten:
			l.silent = append(l.silent, to)
		default:
			errs[i] = explain(err)
		}
		l.broken = l.broken || Judge(errs[i]) != Refused
	}
}

func isProducers(err error) bool {
	code, _ := errors.AsType[*kerr.Error](err)
	switch code {
	case kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidProducerIDMapping, kerr.UnknownProducerID, kerr.OutOfOrderSequenceNumber,
		kerr.InvalidTxnState, kerr.TransactionAbortable, kerr.OperationNotAttempted, kerr.ConcurrentTransactions, kerr.TransactionalIDAuthorizationFailed:
		return true
	}
	return false
}

// forbidden finds the topics at fault, since before Kafka 4 one that is forbidden fails the whole transaction alike.
func (l *Line) forbidden(batches []MessageBatch, errs []error) map[string]bool {
	suspects := make(map[string]bool)
	var names []string
	for i, err := range errs {
		if name := batches[i].To().Topic; errors.Is(err, kerr.TopicAuthorizationFailed) && !suspects[name] {
			suspects[name], names = true, append(names, name)
		}
	}
	if len(names) < 2 {
		return suspects
	}
	ctx, cancel := context.WithTimeout(l.life, lookupTimeout)
	defer cancel()
	topics, _ := l.publisher.client.topics(ctx, names, true) // without an answer, none is known
	forbidden := make(map[string]bool)
	for name, topic := range topics {
		if errors.Is(topic.Err, kafka.TopicAuthorizationFailed) || topic.Err == nil && topic.Rights.Lacks(kmsg.ACLOperationWrite) {
			forbidden[name] = true
		}
	}
	return forbidden
}

// End aborts the transaction, or commits one that has had no error. A commit that fails may have happened.
func (l *Line) End(commit bool) error {
	if !l.open {
		return nil
	}
	l.open = false
	if l.broken {
		if l.dropProducer(); commit {
			return ErrAborted
		}
		return nil
	}
	ctx, cancel := context.WithTimeout(l.life, endTimeout)
	defer cancel()
	err := l.producer.EndTransaction(ctx, kgo.TransactionEndTry(commit))
	if err == nil {
		return nil
	}
	l.dropProducer()
	return fmt.Errorf("the coordinator has not confirmed the end of a transaction: %w", explain(err))
}

// dropProducer has the id cleared, which aborts what is open unless its commit has been decided.
func (l *Line) dropProducer() {
	l.abandon(l.id, l.silent)
	l.producer.close()
	l.id, l.producer, l.broken, l.silent = "", nil, false, nil
}
