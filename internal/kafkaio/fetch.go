package kafkaio

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/backoff"
)

const (
	readUncommitted, readCommitted = 0, 1
	// A broker exceeds these limits to return at least one whole batch.
	maxFetchBytes        = 2 << 20
	minFetchBytes        = 4 << 10
	minPartitionBytes    = 64 << 10
	fetchTimeoutOverWait = 5 * time.Second

	// Before this version of Fetch, a broker may throttle by holding its reply back, for up to heldReplyTimeout.
	throttleAfterReply = 8
	heldReplyTimeout   = time.Minute
	// throttleStep is how long one call waits for a throttle, so that its caller can show that it lives.
	throttleStep = 250 * time.Millisecond
	// longestThrottle is how soon a raised quota takes effect, whatever pause the broker asked for.
	longestThrottle = 15 * time.Second
)

var errStillMuted = errors.New("the broker will not read this connection in time for the next fetch")

// Position is where to read a partition from.
type Position struct {
	TopicPartition
	TopicID     TopicID
	LeaderEpoch int32
	Offset      int64
	// peek asks for one batch, committed or not. It cannot share a fetch with other positions.
	peek bool
}

// Fetched is one partition's share of a fetch.
type Fetched struct {
	Err error
	// Throttled means that a quota kept the partition from being read. It is no error, and says nothing of the log.
	Throttled     bool
	HighWatermark int64
	LastStable    int64 // below HighWatermark while a transaction is open
	Batch         Batch

	from    int64
	batches []byte
	aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction
}

// Batch describes the batch that a Decoder has got to, be it of records, of aborted ones or a marker.
type Batch struct {
	LeaderEpoch int32 // -1 if there is none
	Newest      int64 // the latest timestamp in this batch and in those before it
}

// Fetch long-polls the broker at addr for up to wait and hands the results,
// indexed like positions, to read. They are valid only during that call.
func (c *Client) Fetch(ctx context.Context, addr string, positions []Position, wait time.Duration, read func([]Fetched)) {
	buf := takeBuffer()
	res, throttled, err := c.fetch(ctx, addr, buf, fetchRequest(positions, wait, c.broker(addr).fetchBytes.Load()))
	if err == nil {
		// A cancelled exchange may still be using buf.
		defer releaseBuffer(buf)
		err = codeError(res.ErrorCode)
	}
	if err == nil && !throttled {
		err = errLeftOut
	}

	results := make([]Fetched, len(positions))
	indexes := make(map[Position]int, len(positions))
	for i, pos := range positions {
		results[i] = Fetched{Err: err, Throttled: err == nil, from: pos.Offset}
		if res.Version >= fetchByID {
			indexes[Position{TopicPartition: TopicPartition{Partition: pos.Partition}, TopicID: pos.TopicID}] = i
		} else {
			indexes[Position{TopicPartition: pos.TopicPartition}] = i
		}
	}
	for _, t := range res.Topics {
		for j := range t.Partitions {
			p := &t.Partitions[j]
			if p.LastStableOffset < 0 {
				p.LastStableOffset = p.HighWatermark // a broker without transactions need not say
			}
			if i, asked := indexes[Position{TopicPartition: TopicPartition{t.Topic, p.Partition}, TopicID: t.TopicID}]; asked {
				results[i] = Fetched{
					Err: codeError(cmp.Or(res.ErrorCode, p.ErrorCode)), HighWatermark: p.HighWatermark, LastStable: p.LastStableOffset,
					Batch: Batch{LeaderEpoch: -1}, from: positions[i].Offset, batches: p.RecordBatches, aborted: p.AbortedTransactions,
				}
			}
		}
	}
	read(results)
}

func fetchRequest(positions []Position, wait time.Duration, maxBytes int32) *kmsg.FetchRequest {
	req := kmsg.NewPtrFetchRequest()
	req.Version, req.IsolationLevel, req.SessionEpoch = needs[kmsg.Fetch].max, readCommitted, -1
	req.MaxWaitMillis, req.MinBytes, req.MaxBytes = milliseconds(wait), 1, maxBytes
	for _, pos := range positions {
		if pos.TopicID == (TopicID{}) {
			req.Version = fetchByID - 1
		}
		if last := len(req.Topics) - 1; last < 0 || req.Topics[last].Topic != pos.Topic {
			req.Topics = append(req.Topics, kmsg.FetchRequestTopic{Topic: pos.Topic, TopicID: pos.TopicID})
		}
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.CurrentLeaderEpoch, p.FetchOffset = pos.Partition, pos.LeaderEpoch, pos.Offset
		// Equal shares keep partitions abreast in a backlog.
		p.PartitionMaxBytes = max(minPartitionBytes, maxBytes/int32(len(positions)))
		if pos.peek {
			req.IsolationLevel, p.PartitionMaxBytes = readUncommitted, 1
		}
		topic := &req.Topics[len(req.Topics)-1]
		topic.Partitions = append(topic.Partitions, p)
	}
	return req
}

// fetch returns an empty reply with an error, and while it waits out the broker's last throttle.
func (c *Client) fetch(ctx context.Context, addr string, buf *[]byte, req *kmsg.FetchRequest) (_ kmsg.FetchResponse, throttled bool, _ error) {
	b := c.broker(addr)
	if till := b.noFetchTill.Load(); till != nil && time.Now().Before(*till) {
		backoff.Sleep(ctx, min(time.Until(*till), throttleStep))
		return kmsg.FetchResponse{}, true, ctx.Err()
	}
	timeout := fetchTimeoutOverWait
	if b.lacks(kmsg.Fetch, throttleAfterReply) {
		timeout = heldReplyTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(req.MaxWaitMillis)*time.Millisecond+timeout)
	defer cancel()

	var res kmsg.FetchResponse
	err := c.borrow(ctx, addr, kmsg.Fetch, req.Version, func(conn io.ReadWriter, version int16) error {
		sent := time.Now()
		req.Version = version
		if err := converse(conn, buf, req, &res); err != nil {
			return err
		}
		if res.ThrottleMillis <= 0 {
			b.fetchBytes.Store(min(req.MaxBytes+req.MaxBytes/4, maxFetchBytes))
			return nil
		}
		// Kafka sends nothing of a reply that would exceed the quota, so a large one may never get through.
		b.fetchBytes.Store(max(req.MaxBytes/2, minFetchBytes))
		// This is noted before the connection goes back to the pool, where another fetch would find it muted.
		pause := time.Duration(res.ThrottleMillis) * time.Millisecond
		c.NoteThrottle(ThrottleFetch, min(pause, longestThrottle))
		if version < throttleAfterReply && time.Since(sent) >= pause {
			return nil // the reply was held back, so the pause is over
		}
		if b.noFetchTill.Store(new(time.Now().Add(min(pause, longestThrottle)))); pause > longestThrottle {
			return errStillMuted
		}
		return nil
	})
	if err != nil && !errors.Is(err, errStillMuted) {
		return kmsg.FetchResponse{}, false, err
	}
	return res, res.ThrottleMillis > 0, nil
}
