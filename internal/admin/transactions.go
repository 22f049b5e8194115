package admin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// longTransaction is well above what a producer takes that commits as it goes.
const longTransaction = 5 * time.Second

// OpenTransaction is a producer's transaction that has been open for long on a request partition.
// Kafka lets no record from Offset on be read until it ends, whoever wrote that record.
type OpenTransaction struct {
	Topic     string `json:"topic"`
	Partition int    `json:"partition"`
	Offset    int64  `json:"offset"`
	Hidden    int64  `json:"hidden"`
	OpenFor   int64  `json:"open_ms"`
}

// Age is how long the transaction has been open.
func (t OpenTransaction) Age() time.Duration { return time.Duration(t.OpenFor) * time.Millisecond }

// Same reports whether other is t at another moment.
func (t OpenTransaction) Same(other OpenTransaction) bool {
	return t.Topic == other.Topic && t.Partition == other.Partition && t.Offset == other.Offset
}

func (t OpenTransaction) String() string {
	return fmt.Sprintf("a transaction has been open on %s/%d for %s, and hides offsets %d to %d",
		t.Topic, t.Partition, t.Age().Round(time.Second), t.Offset, t.Offset+t.Hidden-1)
}

// OpenTransactions asks Kafka only if Redis shows that some partition has not been read to its very
// end for a while, so it costs one script while all is well. With an error come the transactions of
// the partitions that could be checked, and those of known whose partitions could not.
func (a *Admin) OpenTransactions(ctx context.Context, known ...OpenTransaction) (open []OpenTransaction, err error) {
	ctx, cancel := context.WithTimeout(ctx, kafkaPatience)
	defer cancel()
	shards, err := a.store.Status(ctx, 0) // every shard has each partition's times
	if err != nil {
		return known, err
	}
	status := &shards[0]
	suspect := func(w shard.Watched) bool {
		return status.Now-status.Times[w.Source].Horizon >= longTransaction.Milliseconds()
	}
	if len(status.Watched) > 0 && !slices.ContainsFunc(status.Watched, suspect) {
		return nil, nil
	}
	topics, err := a.kafka.Topics(ctx, a.requestTopics()...)
	if err != nil {
		return known, err
	}
	found, err := a.kafka.OpenTransactions(ctx, topics)
	for _, name := range a.requestTopics() {
		tag, _ := shard.TagInUse(shards, entry.TagsOf(name, topics[name].ID))
		for partition := range topics[name].Leaders {
			t, checked := found[kafkaio.TopicPartition{Topic: name, Partition: int32(partition)}]
			age := ageOf(t, status.Times[entry.Source{Topic: tag, Partition: uint16(partition)}], status.Now)
			if t.Hidden > 0 && age >= longTransaction.Milliseconds() {
				open = append(open, OpenTransaction{name, partition, t.Offset, t.Hidden, age})
			} else if at := slices.IndexFunc(known, func(k OpenTransaction) bool { return k.Topic == name && k.Partition == partition }); at >= 0 && !checked {
				open = append(open, known[at])
			}
		}
	}
	return open, err
}

// ageOf believes a broker's timestamp. A producer's may be copied from a far older record, so then
// the age is at most how long intake has been reading all that it may without reaching the end.
func ageOf(t kafkaio.OpenTransaction, read shard.Times, now int64) int64 {
	switch {
	case t.BrokerTime:
		return now - max(t.Timestamp, read.Horizon)
	case t.Timestamp > now && read.Horizon == 0:
		return 0 // nothing says
	case t.Timestamp > now:
		return read.Frontier - read.Horizon
	}
	return read.Frontier - max(t.Timestamp, read.Horizon)
}
