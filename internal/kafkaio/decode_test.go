package kafkaio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var codecs = []kafka.Compression{0, kafka.Gzip, kafka.Snappy, kafka.Lz4, kafka.Zstd}

// batchAt encodes a batch as a broker would return it, after edit has had its way.
func batchAt(t testing.TB, offset int64, codec kafka.Compression, edit func(*kmsg.RecordBatch), messages ...Message) []byte {
	t.Helper()
	indexes := make([]int, len(messages))
	for i := range indexes {
		indexes[i] = i
	}
	raw, err := appendBatch(nil, messages, indexes, 1000, codec)
	var batch kmsg.RecordBatch
	if err = errors.Join(err, batch.ReadFrom(raw)); err != nil {
		t.Fatal(err)
	}
	if batch.FirstOffset = offset; edit != nil {
		edit(&batch)
	}
	raw = batch.AppendTo(nil)
	binary.BigEndian.PutUint32(raw[batchPrefixBytes-4:], uint32(len(raw)-batchPrefixBytes))
	binary.BigEndian.PutUint32(raw[checkedFrom-4:], crc32.Checksum(raw[checkedFrom:], castagnoli))
	return raw
}

func decodeAll(from int64, batches ...[]byte) (records []Record, next int64, err error) {
	next, err = new(Decoder).Decode(&Fetched{from: from, batches: slices.Concat(batches...)}, func(r *Record) bool {
		kept := *r
		kept.Key, kept.Value, kept.Headers = bytes.Clone(r.Key), bytes.Clone(r.Value), nil
		for _, h := range r.Headers {
			kept.Headers = append(kept.Headers, kafka.Header{Key: string([]byte(h.Key)), Value: bytes.Clone(h.Value)})
		}
		records = append(records, kept)
		return true
	})
	return records, next, err
}

func TestNullAndEmptySurviveEveryCodec(t *testing.T) {
	headers := []kafka.Header{{Key: "null"}, {Key: "", Value: []byte{}}}
	want := []Record{{Offset: 7, Timestamp: 1000, Value: []byte{}}, {Offset: 8, Timestamp: 1000, Key: []byte{}, Headers: headers}}
	for _, codec := range codecs {
		got, next, err := decodeAll(7, batchAt(t, 7, codec, nil, Message{Value: []byte{}}, Message{Key: []byte{}, Headers: headers}))
		if err != nil || next != 9 || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, next %d, %v", codec, got, next, err)
		}
	}
}

func TestNextOffsetPassesEmptyBatchesAndStopsAtACutOne(t *testing.T) {
	compacted := func(b *kmsg.RecordBatch) { b.NumRecords, b.Records, b.LastOffsetDelta = 0, nil, 9 }
	cut := batchAt(t, 22, 0, nil, Message{})
	got, next, err := decodeAll(1, batchAt(t, 0, 0, nil, Message{}, Message{}),
		batchAt(t, 2, 0, compacted, Message{}), batchAt(t, 12, 0, compacted, Message{}), cut[:len(cut)-1])
	if err != nil || next != 22 || len(got) != 1 || got[0].Offset != 1 {
		t.Errorf("got %+v, next %d, %v", got, next, err)
	}
}

func TestLogAppendTimeWins(t *testing.T) {
	got, _, _ := decodeAll(0, batchAt(t, 0, 0, func(b *kmsg.RecordBatch) { b.Attributes, b.MaxTimestamp = logAppendTimeFlag, 9000 }, Message{}))
	if len(got) != 1 || got[0].Timestamp != 9000 || !got[0].BrokerTime {
		t.Errorf("got %+v", got)
	}
}

func TestCorruptBatchIsNotPassed(t *testing.T) {
	bad := batchAt(t, 1, 0, nil, Message{Value: []byte("value")})
	bad[len(bad)-3] ^= 1
	got, next, err := decodeAll(0, batchAt(t, 0, 0, nil, Message{}), bad)
	if !errors.Is(err, ErrCorrupt) || next != 1 || len(got) != 1 {
		t.Errorf("got %+v, next %d, %v", got, next, err)
	}
}

func TestOversizedRecordKeepsItsKeyHeadersAndNeighbours(t *testing.T) {
	huge := Message{Key: []byte("k"), Value: make([]byte, maxEncodedBytes+1), Headers: []kafka.Header{{Key: "h", Value: []byte("v")}}}
	for _, codec := range codecs {
		got, next, err := decodeAll(0, batchAt(t, 0, codec, nil, huge, Message{Value: []byte("after")}))
		if err != nil || next != 2 || len(got) != 2 {
			t.Fatalf("%s: %d records, next %d, %v", codec, len(got), next, err)
		}
		if r := got[0]; !errors.Is(r.Fault, ErrOversized) || r.Value != nil || string(r.Key) != "k" || !reflect.DeepEqual(r.Headers, huge.Headers) {
			t.Errorf("%s: the large record is %q, %v, %v", codec, r.Key, r.Headers, r.Fault)
		}
		if got[1].Fault != nil || string(got[1].Value) != "after" {
			t.Errorf("%s: its neighbour is %+v", codec, got[1])
		}
	}
}

func TestBatchThatInflatesWithoutBoundIsRefusedInLittleMemory(t *testing.T) {
	// Frames may be concatenated, so a few hundred kilobytes make 64 GiB of records.
	record, err := compress(kafka.Zstd, appendRecord(nil, &Message{Value: make([]byte, 64<<20)}, 0))
	if err != nil {
		t.Fatal(err)
	}
	const count = 1024
	bomb := batchAt(t, 0, kafka.Zstd, func(b *kmsg.RecordBatch) {
		b.Records, b.NumRecords, b.LastOffsetDelta = bytes.Repeat(record, count), count, count-1
	}, Message{})

	var before, after runtime.MemStats
	var last error
	runtime.ReadMemStats(&before)
	next, err := new(Decoder).Decode(&Fetched{batches: bomb}, func(r *Record) bool {
		last = r.Fault
		return true
	})
	runtime.ReadMemStats(&after)
	if err != nil || next != count || !errors.Is(last, errInflates) {
		t.Errorf("next %d, %v, last fault %v", next, err, last)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 32<<20 {
		t.Errorf("allocated %d bytes", allocated)
	}
}

func FuzzDecodeRecords(f *testing.F) {
	for _, codec := range codecs {
		var batch kmsg.RecordBatch
		if err := batch.ReadFrom(batchAt(f, 0, codec, nil, Message{Key: []byte("k"), Headers: []kafka.Header{{Key: "h"}}}, Message{})); err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(codec), batch.Records)
	}
	f.Fuzz(func(t *testing.T, codec uint8, records []byte) {
		raw := batchAt(t, 5, 0, func(b *kmsg.RecordBatch) { b.Attributes, b.Records = int16(codec&codecMask), records }, Message{}, Message{})
		if _, next, err := decodeAll(5, raw); err != nil || next != 7 {
			t.Fatalf("a batch with a good checksum stopped the partition at %d: %v", next, err)
		}
	})
}
