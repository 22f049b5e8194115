package kafkaio

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// maxInflatedBytes bounds the time spent on one compressed batch.
	maxInflatedBytes = 256 << 20
	// maxWindowBytes bounds what a codec may hold at once.
	maxWindowBytes = 64 << 20
	// maxKeptBytes is how much of a key, and of headers, an oversized record keeps.
	maxKeptBytes = 256 << 10
)

var errInflates = fmt.Errorf("%w: the batch inflates to over %d bytes, or needs a window of over %d", ErrOversized, maxInflatedBytes, maxWindowBytes)

// inflater streams the records of compressed batches.
type inflater struct {
	source  bytes.Reader
	stream  *bufio.Reader
	zstd    *zstd.Decoder
	encoded []byte // the current record
}

func (in *inflater) release() {
	in.source.Reset(nil)
	if cap(in.encoded) > maxPooledBytes {
		in.encoded = nil
	}
}

func (d *Decoder) decodeCompressed(batch *kmsg.RecordBatch, codec kafka.Compression, emit func(*Record) error) error {
	in := &d.inflater
	closer, err := in.open(codec, batch.Records)
	if err != nil {
		return err
	}
	defer func() { _ = closer.Close() }()

	inflated := int64(0)
	for range batch.NumRecords {
		size, err := binary.ReadVarint(in.stream)
		if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			return errInflates
		}
		if err != nil {
			return err
		}
		if size < 0 || size > maxInflatedBytes-inflated {
			return errInflates
		}
		inflated += size

		in.encoded = in.encoded[:0]
		if size > maxEncodedBytes {
			err = in.readWithoutValue(size)
		} else {
			err = in.keep(size)
		}
		if err == nil {
			err = d.parse(batch, in.encoded)
		}
		if err != nil {
			return err
		}
		if size > maxEncodedBytes {
			d.record.markOversized(size)
		}
		if err := emit(&d.record); err != nil {
			return err
		}
	}
	return nil
}

func (in *inflater) open(codec kafka.Compression, compressed []byte) (io.Closer, error) {
	in.source.Reset(compressed)
	var plain io.ReadCloser
	switch {
	case codec == kafka.Zstd:
		// kafka-go's zstd reader sets no limit on the window.
		if in.zstd == nil {
			decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxWindowBytes))
			if err != nil {
				return nil, err
			}
			in.zstd = decoder
		}
		if err := in.zstd.Reset(&in.source); err != nil {
			return nil, err
		}
		plain = io.NopCloser(in.zstd)
	case codec.Codec() == nil:
		return nil, fmt.Errorf("compression codec %d is unknown", codec)
	case codec == kafka.Snappy && !snappyBlocksFit(compressed):
		return nil, errInflates
	default:
		plain = codec.Codec().NewReader(&in.source)
	}
	if in.stream == nil {
		in.stream = bufio.NewReaderSize(plain, 32<<10)
	}
	in.stream.Reset(plain)
	return plain, nil
}

// snappyBlocksFit checks each block's claimed size, since a block inflates whole.
func snappyBlocksFit(compressed []byte) bool {
	fits := func(block []byte) bool {
		size, err := snappy.DecodedLen(block)
		return err == nil && size <= maxWindowBytes
	}
	const framingBytes = 16
	if len(compressed) < framingBytes || !bytes.HasPrefix(compressed, []byte("\x82SNAPPY\x00")) {
		return fits(compressed)
	}
	for blocks := (kbin.Reader{Src: compressed[framingBytes:]}); len(blocks.Src) > 0; {
		if !fits(blocks.Bytes()) {
			return false
		}
	}
	return true
}

func (in *inflater) keep(n int64) error {
	at := len(in.encoded)
	in.encoded = slices.Grow(in.encoded, int(n))[:at+int(n)]
	_, err := io.ReadFull(in.stream, in.encoded[at:])
	return err
}

// readWithoutValue consumes a record of the given size, and leaves in
// in.encoded the same record with a null value and only what is small enough
// of its key and headers.
func (in *inflater) readWithoutValue(size int64) error {
	var failure error
	varint := func() int64 {
		peeked, _ := in.stream.Peek(binary.MaxVarintLen64)
		value, n := binary.Varint(peeked)
		if n <= 0 {
			failure = io.ErrUnexpectedEOF
			return 0
		}
		_, _ = in.stream.Discard(n)
		size -= int64(n)
		return value
	}
	pass := func(n int64, keep bool) {
		switch {
		case failure != nil:
		case n < 0 || n > size:
			failure = io.ErrUnexpectedEOF
		case keep:
			failure = in.keep(n)
		default:
			_, failure = in.stream.Discard(int(n))
		}
		size -= n
	}

	pass(1, true)                                          // attributes
	in.encoded = binary.AppendVarint(in.encoded, varint()) // timestamp
	in.encoded = binary.AppendVarint(in.encoded, varint()) // offset
	for _, limit := range []int64{maxKeptBytes, -1} {      // key, then value
		n := varint()
		if n <= limit {
			in.encoded = binary.AppendVarint(in.encoded, n)
		} else {
			in.encoded = binary.AppendVarint(in.encoded, -1)
		}
		pass(max(n, 0), n <= limit)
	}
	if size > maxKeptBytes {
		in.encoded = append(in.encoded, 0) // no headers
	}
	pass(size, size <= maxKeptBytes)
	return failure
}
