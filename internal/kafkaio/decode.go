package kafkaio

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// MaxRecordBytes limits a record's key, value and headers together.
const MaxRecordBytes = 8 << 20

const (
	// maxHeaders keeps a record of empty headers from costing 20 times its size.
	maxHeaders = 10_000
	// maxEncodedBytes adds room for lengths and for the bridge's own headers.
	maxEncodedBytes = MaxRecordBytes + 128<<10

	batchPrefixBytes  = 12 // offset and length
	magicAt           = 16
	legacyTimestampAt = 18
	checkedFrom       = 21 // the checksum covers everything after itself

	codecMask         = 0x07
	logAppendTimeFlag = 0x08
	transactionalFlag = 0x10
	controlFlag       = 0x20
)

var (
	// ErrOversized marks a record that is too large to hold in memory.
	ErrOversized = errors.New("too large")
	// ErrCorrupt marks a batch that fails its checksum. Fetching again may fix it.
	ErrCorrupt = errors.New("the record batch fails its checksum")

	errStopped = errors.New("the reader stopped")
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// Record is valid, header names included, only until the callback returns.
type Record struct {
	Offset     int64
	Timestamp  int64 // Unix milliseconds; negative if it has none
	BrokerTime bool  // the broker, not the producer, set Timestamp
	Key, Value []byte
	Headers    []kafka.Header
	// Fault says why the record was not read whole. Such a record has no
	// value, and may lack its key and headers.
	Fault error
}

// Decoder reads fetched batches one record at a time, so that memory is bounded
// by a record however far a batch inflates. The zero value is ready to use.
type Decoder struct {
	record   Record
	inflater inflater
}

// Decode passes each committed record to yield, until yield returns false, and
// returns the offset to fetch next. That offset holds on an error too.
func (d *Decoder) Decode(f *Fetched, yield func(*Record) bool) (next int64, err error) {
	defer d.release()
	next = f.from
	emit := func(r *Record) error {
		if r.Offset < next {
			return nil // a batch may begin before the offset asked for
		}
		next = r.Offset + 1
		if !yield(r) {
			return errStopped
		}
		return nil
	}

	aborts := newAbortFilter(f.aborted)
	for rest := f.batches; len(rest) > magicAt; {
		size := batchPrefixBytes + int(binary.BigEndian.Uint32(rest[8:]))
		if size > len(rest) {
			break // the broker cuts the last batch short
		}
		end, err := d.decodeBatch(rest[:size], &f.Batch, &aborts, &next, emit)
		if errors.Is(err, errStopped) {
			return next, nil
		}
		if err != nil {
			return next, err
		}
		// Markers and compaction leave offsets that no record has.
		next = max(next, end)
		rest = rest[size:]
	}
	return next, nil
}

func (d *Decoder) release() {
	clear(d.record.Headers[:cap(d.record.Headers)])
	d.record = Record{Headers: d.record.Headers[:0]}
	d.inflater.release()
}

// decodeBatch returns the offset after the batch.
func (d *Decoder) decodeBatch(raw []byte, seen *Batch, aborts *abortFilter, next *int64, emit func(*Record) error) (int64, error) {
	if len(raw) > magicAt && raw[magicAt] < 2 {
		offset := int64(binary.BigEndian.Uint64(raw))
		if raw[magicAt] == 1 && len(raw) >= legacyTimestampAt+8 {
			seen.Newest = max(seen.Newest, int64(binary.BigEndian.Uint64(raw[legacyTimestampAt:])))
		}
		fault := errors.New("it is in a message format from before Kafka 0.11, which has no headers")
		return offset + 1, emit(&Record{Offset: offset, Timestamp: -1, Fault: fault})
	}
	var batch kmsg.RecordBatch
	if batch.ReadFrom(raw) != nil || crc32.Checksum(raw[checkedFrom:], castagnoli) != uint32(batch.CRC) {
		return 0, ErrCorrupt
	}
	end := batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
	*seen = Batch{LeaderEpoch: batch.PartitionLeaderEpoch, Newest: max(seen.Newest, batch.MaxTimestamp)}
	if aborts.skips(&batch) || batch.NumRecords == 0 {
		return end, nil
	}

	var err error
	if codec := kafka.Compression(batch.Attributes & codecMask); codec == 0 {
		err = d.decodePlain(&batch, emit)
	} else {
		err = d.decodeCompressed(&batch, codec, emit)
	}
	if first := max(*next, batch.FirstOffset); err != nil && !errors.Is(err, errStopped) && first < end {
		// The checksum held, so fetching again would read the same.
		fault := fmt.Errorf("offsets %d to %d cannot be read: %w", first, end-1, err)
		return end, emit(&Record{Offset: first, Timestamp: batch.MaxTimestamp, Fault: fault})
	}
	if errors.Is(err, errStopped) {
		return end, err
	}
	return end, nil
}

func (d *Decoder) decodePlain(batch *kmsg.RecordBatch, emit func(*Record) error) error {
	records := kbin.Reader{Src: batch.Records}
	for range batch.NumRecords {
		if err := d.parse(batch, records.VarintBytes()); err != nil {
			return err
		}
		if err := emit(&d.record); err != nil {
			return err
		}
	}
	return nil
}

// parse fills d.record from a record's bytes, less its length.
func (d *Decoder) parse(batch *kmsg.RecordBatch, encoded []byte) error {
	in, r := kbin.Reader{Src: encoded}, &d.record
	in.Int8()
	r.Timestamp = batch.FirstTimestamp + in.Varlong()
	if r.BrokerTime = batch.Attributes&logAppendTimeFlag != 0; r.BrokerTime {
		r.Timestamp = batch.MaxTimestamp
	}
	offsetDelta := in.Varint()
	if offsetDelta < 0 || offsetDelta > batch.LastOffsetDelta {
		return errors.New("a record lies outside its batch")
	}
	r.Offset = batch.FirstOffset + int64(offsetDelta)
	r.Key, r.Value = in.VarintBytes(), in.VarintBytes()
	r.Headers, r.Fault = r.Headers[:0], nil

	count := in.Varint()
	if count > maxHeaders {
		r.Value, r.Fault = nil, fmt.Errorf("%w: it has %d headers, and the limit is %d", ErrOversized, count, maxHeaders)
		count = 0
	}
	for range count {
		r.Headers = append(r.Headers, kafka.Header{Key: in.UnsafeVarintString(), Value: in.VarintBytes()})
	}
	if len(encoded) > maxEncodedBytes {
		r.markOversized(int64(len(encoded)))
	}
	if !in.Ok() {
		return errors.New("a record is cut short")
	}
	return nil
}

// Size is the length of the record's key, value and headers together.
func (r *Record) Size() int { return payloadSize(r.Key, r.Value, r.Headers) }

func payloadSize(key, value []byte, headers []kafka.Header) int {
	size := len(key) + len(value)
	for _, h := range headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}

// Limit treats a record over MaxRecordBytes as the decoder treats far larger
// ones. The decoder leaves a margin so that deliveries and letters can be read.
func (r *Record) Limit() {
	if size := r.Size(); size > MaxRecordBytes {
		r.markOversized(int64(size))
	}
}

func (r *Record) markOversized(size int64) {
	r.Value, r.Fault = nil, fmt.Errorf("%w: it has %d bytes, and the limit is %d", ErrOversized, size, MaxRecordBytes)
	if len(r.Key) > maxKeptBytes {
		r.Key = nil
	}
	if payloadSize(nil, nil, r.Headers) > maxKeptBytes {
		r.Headers = r.Headers[:0]
	}
}

// abortFilter drops markers and aborted records, which the broker sends even
// to a read-committed consumer.
type abortFilter struct {
	upcoming []kmsg.FetchResponseTopicPartitionAbortedTransaction
	aborting map[int64]bool // by producer id
}

func newAbortFilter(aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction) abortFilter {
	if len(aborted) == 0 {
		return abortFilter{}
	}
	slices.SortFunc(aborted, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	return abortFilter{upcoming: aborted, aborting: make(map[int64]bool)}
}

func (f *abortFilter) skips(batch *kmsg.RecordBatch) bool {
	last := batch.FirstOffset + int64(batch.LastOffsetDelta)
	for len(f.upcoming) > 0 && f.upcoming[0].FirstOffset <= last {
		f.aborting[f.upcoming[0].ProducerID] = true
		f.upcoming = f.upcoming[1:]
	}
	if batch.Attributes&controlFlag != 0 {
		var marker kmsg.Record
		var key kmsg.ControlRecordKey
		if marker.ReadFrom(batch.Records) == nil && key.ReadFrom(marker.Key) == nil && key.Type == kmsg.ControlRecordKeyTypeAbort {
			delete(f.aborting, batch.ProducerID)
		}
		return true
	}
	return batch.Attributes&transactionalFlag != 0 && f.aborting[batch.ProducerID]
}
