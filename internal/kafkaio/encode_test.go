package kafkaio

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// appendBatch appends one record batch that holds messages[i] for each index.
func appendBatch(dst []byte, messages []Message, indexes []int, timestamp int64, codec kafka.Compression) ([]byte, error) {
	start := len(dst)
	header := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, Attributes: int16(codec),
		LastOffsetDelta: int32(len(indexes) - 1), NumRecords: int32(len(indexes)),
		FirstTimestamp: timestamp, MaxTimestamp: timestamp,
		ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
	}
	dst = header.AppendTo(dst)
	recordsAt := len(dst)
	for n, i := range indexes {
		dst = appendRecord(dst, &messages[i], int32(n))
	}
	if codec != 0 {
		packed, err := compress(codec, dst[recordsAt:])
		if err != nil {
			return dst[:start], err
		}
		dst = append(dst[:recordsAt], packed...)
	}
	batch := dst[start:]
	binary.BigEndian.PutUint32(batch[batchPrefixBytes-4:], uint32(len(batch)-batchPrefixBytes))
	binary.BigEndian.PutUint32(batch[checkedFrom-4:], crc32.Checksum(batch[checkedFrom:], castagnoli))
	return dst, nil
}

func appendRecord(dst []byte, m *Message, offsetDelta int32) []byte {
	// A null field's length, -1, takes one byte just as an empty one's does.
	field := func(n int) int { return kbin.VarintLen(int32(n)) + n }
	size := 2 + kbin.VarintLen(offsetDelta) + field(len(m.Key)) + field(len(m.Value)) + kbin.VarintLen(int32(len(m.Headers)))
	for _, h := range m.Headers {
		size += field(len(h.Key)) + field(len(h.Value))
	}

	dst = kbin.AppendVarint(dst, int32(size))
	dst = append(dst, 0, 0) // attributes and timestamp delta
	dst = kbin.AppendVarint(dst, offsetDelta)
	dst = kbin.AppendVarintBytes(dst, m.Key)
	dst = kbin.AppendVarintBytes(dst, m.Value)
	dst = kbin.AppendVarint(dst, int32(len(m.Headers)))
	for _, h := range m.Headers {
		dst = kbin.AppendVarintString(dst, h.Key)
		dst = kbin.AppendVarintBytes(dst, h.Value)
	}
	return dst
}

func compress(codec kafka.Compression, plain []byte) ([]byte, error) {
	var packed bytes.Buffer
	w := codec.Codec().NewWriter(&packed)
	_, err := w.Write(plain)
	if closeErr := w.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return nil, fmt.Errorf("compress with %s: %w", codec, err)
	}
	return packed.Bytes(), nil
}
