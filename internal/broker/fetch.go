package broker

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	readCommitted = 1
	// A broker exceeds these limits to return at least one whole batch.
	maxFetchBytes        = 2 << 20
	minPartitionBytes    = 64 << 10
	fetchTimeoutOverWait = 5 * time.Second
)

var errPartitionLeftOut = errors.New("the broker's reply leaves out a partition")

// Position is where to read a partition from.
type Position struct {
	TopicID     TopicID
	Partition   int32
	LeaderEpoch int32
	Offset      int64
}

// Fetched is one partition's share of a fetch.
type Fetched struct {
	Err           error
	HighWatermark int64
	LastStable    int64 // below HighWatermark while a transaction is open

	from    int64
	batches []byte
	aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction
}

// Fetch long-polls the broker at addr for up to wait and hands the results,
// indexed like positions, to read. They are valid only during that call.
func (c *Client) Fetch(ctx context.Context, addr string, positions []Position, wait time.Duration, read func([]Fetched)) error {
	req := kmsg.NewPtrFetchRequest()
	// Version 13 names topics by id, so a recreated topic is never read by mistake.
	req.Version, req.IsolationLevel = 13, readCommitted
	req.MaxWaitMillis, req.MinBytes, req.MaxBytes = milliseconds(wait), 1, maxFetchBytes
	req.SessionEpoch = -1

	type partitionKey struct {
		topic     TopicID
		partition int32
	}
	indexes := make(map[partitionKey]int, len(positions))
	results := make([]Fetched, len(positions))
	for i, pos := range positions {
		indexes[partitionKey{pos.TopicID, pos.Partition}] = i
		results[i].Err = errPartitionLeftOut
		if last := len(req.Topics) - 1; last < 0 || req.Topics[last].TopicID != pos.TopicID {
			req.Topics = append(req.Topics, kmsg.FetchRequestTopic{TopicID: pos.TopicID})
		}
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.CurrentLeaderEpoch, p.FetchOffset = pos.Partition, pos.LeaderEpoch, pos.Offset
		// Equal shares keep partitions abreast in a backlog.
		p.PartitionMaxBytes = int32(max(minPartitionBytes, maxFetchBytes/len(positions)))
		topic := &req.Topics[len(req.Topics)-1]
		topic.Partitions = append(topic.Partitions, p)
	}

	ctx, cancel := context.WithTimeout(ctx, wait+fetchTimeoutOverWait)
	defer cancel()
	var res kmsg.FetchResponse
	buf, err := c.call(ctx, addr, req, &res)
	if err != nil {
		return err
	}
	defer releaseBuffer(buf)
	if err := codeError(res.ErrorCode); err != nil {
		return err
	}
	for _, t := range res.Topics {
		for j := range t.Partitions {
			p := &t.Partitions[j]
			if i, asked := indexes[partitionKey{t.TopicID, p.Partition}]; asked {
				results[i] = Fetched{
					Err: codeError(p.ErrorCode), HighWatermark: p.HighWatermark, LastStable: p.LastStableOffset,
					from: positions[i].Offset, batches: p.RecordBatches, aborted: p.AbortedTransactions,
				}
			}
		}
	}
	read(results)
	return nil
}
