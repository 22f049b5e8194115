package snapshot

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// A snapshot's bytes are one zstd stream of records. Each has an id, an entry and, where a route
// first appears, its name. This is a released format: see docs/storage.md before changing it.

const (
	window        = 1 << 20
	maxFieldBytes = 32 << 20
)

var errUnreadable = errors.New("a snapshot holds what is not a record")

type encoder struct {
	out    *zstd.Encoder
	named  map[string]bool
	record []byte
}

type writerFunc func([]byte) error

func (f writerFunc) Write(p []byte) (int, error) { return len(p), f(p) }

func newEncoder(write func([]byte) error) *encoder {
	// The options are constant and valid, so there is no error. With a concurrency of 1 it starts no goroutine.
	out, _ := zstd.NewWriter(writerFunc(write), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(window), zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false))
	return &encoder{out: out, named: make(map[string]bool)}
}

func (e *encoder) add(raw shard.Raw) error {
	if e.named[raw.Route] {
		raw.Route = ""
	}
	e.named[raw.Route], e.record = true, e.record[:0]
	for _, field := range [...]string{raw.ID, raw.Data, raw.Route} {
		e.record = append(binary.AppendUvarint(e.record, uint64(len(field))), field...)
	}
	_, err := e.out.Write(e.record)
	return err
}

func (e *encoder) close() error { return e.out.Close() }

// decode passes each of a snapshot's records to yield.
func decode(compressed io.Reader, yield func(shard.Raw) error) error {
	inflated, err := zstd.NewReader(compressed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(window))
	if err != nil {
		return err
	}
	defer inflated.Close()
	in, names := bufio.NewReaderSize(inflated, 64<<10), make(map[string]string)
	var buffer []byte
	for {
		var fields [3]string
		for i := range fields {
			length, err := binary.ReadUvarint(in)
			if i == 0 && err == io.EOF { //nolint:errorlint // a wrapped one is not the stream's end
				return nil
			}
			if err == nil && length > maxFieldBytes {
				err = errUnreadable
			}
			if err == nil {
				buffer = slices.Grow(buffer[:0], int(length))[:length]
				_, err = io.ReadFull(in, buffer)
			}
			if err != nil {
				return err
			}
			fields[i] = string(buffer)
		}
		ref := entry.RouteRef(fields[1])
		if fields[2] != "" {
			names[strings.Clone(ref)] = fields[2]
		}
		if err := yield(shard.Raw{ID: fields[0], Data: fields[1], Route: names[ref]}); err != nil {
			return err
		}
	}
}
