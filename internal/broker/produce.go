package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// maxBatchBytes stays under a topic's default limit of 1 MiB.
	maxBatchBytes   = 900 << 10
	maxProduceBytes = 2 << 20
	// recordOverhead is a generous allowance for a record's own framing.
	recordOverhead = 32
	// The broker gives up first, so that a slow write is reported, not guessed at.
	ackTimeout     = 10 * time.Second
	produceTimeout = ackTimeout + 2*time.Second
)

// produce empties the lanes into the broker at addr, one batch a lane in each
// request, and returns those that failed in a way that may pass.
func (j *publishJob) produce(ctx context.Context, addr string, lanes []*lane) (failed []*lane) {
	for len(lanes) > 0 {
		counts, results, err := j.roundTrip(ctx, addr, lanes)
		if err != nil {
			for _, l := range lanes {
				l.err = fmt.Errorf("broker %s: %w", addr, err)
			}
			return append(failed, lanes...)
		}

		var settled []int
		remaining := slices.Clone(lanes[len(counts):])
		for n, count := range counts {
			l := lanes[n]
			result, answered := results[l.topicPartition]
			l.err = partitionError(result, answered)
			switch refused := Judge(l.err) == Refused; {
			case refused && count > 1:
				l.maxCount = count / 2
			case l.err == nil || refused || errors.Is(l.err, kafka.TopicAuthorizationFailed):
				if l.err != nil && !refused {
					count = len(l.indexes)
				}
				for delta, i := range l.indexes[:count] {
					j.messages[i].Offset, j.messages[i].Err = result.BaseOffset+int64(delta), l.err
				}
				settled, l.indexes = append(settled, l.indexes[:count]...), l.indexes[count:]
				if l.err == nil {
					l.maxCount = min(2*l.maxCount, len(j.messages))
					j.troubles.recovered(l.topicPartition)
				}
			default:
				failed = append(failed, l)
				continue
			}
			if len(l.indexes) > 0 {
				remaining = append(remaining, l)
			}
		}
		if len(settled) > 0 {
			j.settled(settled)
		}
		lanes = remaining
	}
	return failed
}

type produceResults map[topicPartition]*kmsg.ProduceResponseTopicPartition

// roundTrip sends a batch from each of the first lanes, and returns how many
// messages each of those batches held.
func (j *publishJob) roundTrip(ctx context.Context, addr string, lanes []*lane) ([]int, produceResults, error) {
	req := kmsg.NewPtrProduceRequest()
	req.Version, req.Acks, req.TimeoutMillis = 9, -1, milliseconds(ackTimeout)

	batches := takeBuffer()
	defer releaseBuffer(batches)
	var counts []int
	total := 0
	for _, l := range lanes {
		if total >= maxProduceBytes {
			break
		}
		count, size := j.nextBatch(l)
		counts, total = append(counts, count), total+size
	}
	*batches = slices.Grow(*batches, total+len(counts)*2*recordOverhead)

	now := j.options.Now().UnixMilli()
	for n, count := range counts {
		l, start := lanes[n], len(*batches)
		for _, i := range l.indexes[:count] {
			now = max(now, j.messages[i].NotBefore)
		}
		var err error
		if *batches, err = appendBatch(*batches, j.messages, l.indexes[:count], now, j.options.Compression); err != nil {
			return nil, nil, err
		}
		at := slices.IndexFunc(req.Topics, func(t kmsg.ProduceRequestTopic) bool { return t.Topic == l.topic })
		if at < 0 {
			at, req.Topics = len(req.Topics), append(req.Topics, kmsg.ProduceRequestTopic{Topic: l.topic})
		}
		req.Topics[at].Partitions = append(req.Topics[at].Partitions,
			kmsg.ProduceRequestTopicPartition{Partition: l.partition, Records: (*batches)[start:]})
	}

	ctx, cancel := context.WithTimeout(ctx, produceTimeout)
	defer cancel()
	var res kmsg.ProduceResponse
	answered := j.troubles.watch(addr)
	buf, err := j.client.call(ctx, addr, req, &res)
	if answered(err); err != nil {
		return nil, nil, err
	}
	releaseBuffer(buf)

	results := make(produceResults, len(counts))
	for _, t := range res.Topics {
		for i := range t.Partitions {
			results[topicPartition{t.Topic, t.Partitions[i].Partition}] = &t.Partitions[i]
		}
	}
	return counts, results, nil
}

func (j *publishJob) nextBatch(l *lane) (count, size int) {
	for _, i := range l.indexes[:min(len(l.indexes), l.maxCount)] {
		m := &j.messages[i]
		next := payloadSize(m.Key, m.Value, m.Headers) + recordOverhead + 4*len(m.Headers)
		if count > 0 && size+next > maxBatchBytes {
			break
		}
		count, size = count+1, size+next
	}
	return count, size
}

func partitionError(result *kmsg.ProduceResponseTopicPartition, answered bool) error {
	if !answered {
		return errPartitionLeftOut
	}
	err := codeError(result.ErrorCode)
	switch {
	case errors.Is(err, kafka.UnknownTopicOrPartition):
		// A broker says this of a partition that has only moved. Metadata will tell.
		return errors.New("the broker does not have the partition")
	case err != nil && len(result.ErrorRecords) > 0 && result.ErrorRecords[0].ErrorMessage != nil:
		return fmt.Errorf("%w (%s)", err, *result.ErrorRecords[0].ErrorMessage)
	}
	return err
}
