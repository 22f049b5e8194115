package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/settings"
)

const (
	// fenceLength is how many empty records a shard's new owner writes. It is far
	// more than the transactions' markers can put between two records of one owner.
	fenceLength = 32
	// idsPerShard leaves an instance with one shard an id for each line of transactions, and one to spare.
	idsPerShard  = 4
	fenceTimeout = 5 * time.Second
)

// Journal is a deployment's journal topic, which has a partition for each shard.
type Journal struct {
	name      string
	kafka     *kafkaio.Client
	publisher *kafkaio.Publisher
	store     *delaystore.Store
	log       logging.Logger
	retention time.Duration
}

// New returns the journal that goes with a state topic. It does not connect.
func New(stateTopic string, s settings.Settings, kafka *kafkaio.Client, store *delaystore.Store, log logging.Logger) *Journal {
	return &Journal{
		name: stateTopic + settings.JournalSuffix, kafka: kafka, store: store, log: log, retention: Retention(s),
		publisher: kafka.NewPublisher(kafkaio.PublisherOptions{Patience: fenceTimeout}),
	}
}

// Name is that of the topic.
func (j *Journal) Name() string { return j.name }

// TransactionalIDs returns the ids that belong to the shards. Whoever has a shard ends what its ids have left open.
func (j *Journal) TransactionalIDs(shards []int) (ids []string) {
	for round := range idsPerShard {
		for _, n := range shards {
			ids = append(ids, transactionalID(j.name, round*entry.Shards+n))
		}
	}
	return ids
}

func transactionalID(topic string, number int) string { return fmt.Sprintf("%s.%d", topic, number) }

// Message returns a record as it is to be written.
func (j *Journal) Message(r *Record) *kafkaio.Message {
	return &kafkaio.Message{Topic: j.name, Partition: int32(r.Shard), Key: []byte(recordKey), Value: r.encode()}
}

// Follows reports whether no fence can lie between an owner's last record and its next. Unless that is
// so, the next must not be committed: a new owner may have read the journal to its fence without it.
func Follows(last, next int64) bool { return next > last && next-last <= fenceLength }

// fence keeps former owners from committing anything more, and returns its first offset.
func (j *Journal) fence(ctx context.Context, n int) (int64, error) {
	records := make([]kafkaio.Message, fenceLength)
	for i := range records {
		records[i] = kafkaio.Message{Topic: j.name, Partition: int32(n)}
	}
	if err := j.publisher.Publish(ctx, records); err != nil {
		return 0, err
	}
	if records[fenceLength-1].Offset != records[0].Offset+fenceLength-1 {
		return 0, errors.New("another record came in between those of the fence")
	}
	return records[0].Offset, nil
}

// awaitDecided waits until every transaction with a record before the fence has ended.
func (j *Journal) awaitDecided(ctx context.Context, topic kafkaio.Topic, n int, fence int64) error {
	leader, err := topic.Leader(int32(n))
	for began := time.Now(); err == nil; {
		var stable int64
		if stable, err = j.kafka.Offset(ctx, leader.Addr, j.name, int32(n), kafkaio.LogEnd); err != nil || stable > fence {
			break
		}
		if time.Since(began) > 2*kafkaio.TransactionTimeout {
			return errors.New("a former owner's transaction is still open; check the transaction coordinators, and see Kafka 4.3 and 4.4 in docs/exactly-once.md")
		}
		if !backoff.Sleep(ctx, min(5*time.Millisecond+time.Since(began)/10, 200*time.Millisecond)) {
			return ctx.Err()
		}
	}
	return err
}
