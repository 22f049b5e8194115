package journal

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// recordKey tells a record from a fence, and from whatever else may be written to the topic.
const recordKey = "finished"

var errDamaged = errors.New("it is damaged")

// Record names what one transaction finishes in one shard. Its bytes are a released format: see docs/storage.md.
type Record struct {
	Shard int
	// At is a time by which the shard had stored all that the record names.
	At    int64
	Names []Name
}

// Name says that a request's occurrences before Next have gone, or all of them if Next is zero.
type Name struct {
	Request
	Next entry.Progress
}

// Request is what every reading of a request has in common.
type Request struct {
	ID     string
	Source entry.Source
	Offset int64
	// Timestamp tells apart two requests that had one offset in a truncated log. It is 0 for an opaque id, which does that itself.
	Timestamp int64
}

// RequestOf returns the request that an entry was made from.
func RequestOf(e *entry.Entry) Request {
	r := Request{ID: e.ID, Source: e.Source, Offset: e.Offset}
	if !e.Opaque {
		r.Timestamp = e.Timestamp
	}
	return r
}

// NameOf names an item that has been moved on past its occurrence.
func NameOf(item *shard.Item) Name {
	name := Name{Request: RequestOf(&item.Entry)}
	if item.Again != 0 {
		name.Next = item.Progress
	}
	return name
}

// NameSize is about the most that the name of an id's occurrence adds to a record.
func NameSize(id string) int { return len(id) + 36 }

// MoveOn takes an item to the Next of a name for its request, and reports false if it is that far already.
func MoveOn(item *shard.Item, next entry.Progress) bool {
	if next == (entry.Progress{}) {
		return true
	}
	if item.Due >= next.Due {
		return false
	}
	item.Progress = next
	item.Again = item.FireAt()
	return true
}

func (r *Record) encode() []byte {
	size := 16
	for i := range r.Names {
		size += NameSize(r.Names[i].ID)
	}
	out := kbin.AppendVarlong(append(make([]byte, 0, size), entry.Format), r.At)
	for i := range r.Names {
		n := &r.Names[i]
		out = append(kbin.AppendVarintString(out, n.ID), n.Source.Topic[:]...)
		out = binary.BigEndian.AppendUint16(out, n.Source.Partition)
		out = kbin.AppendVarlong(kbin.AppendVarlong(out, n.Offset), n.Timestamp)
		out = kbin.AppendVarlong(kbin.AppendVarlong(out, n.Next.Due), n.Next.Run)
	}
	return out
}

func (r *Record) decode(value []byte) error {
	in := kbin.Reader{Src: value}
	switch format := int(byte(in.Int8())); {
	case format > entry.Format:
		return fmt.Errorf("it has format %d and this release reads format %d: %w", format, entry.Format, entry.ErrNewerFormat)
	case format != entry.Format:
		return errDamaged
	}
	r.At, r.Names = in.Varlong(), r.Names[:0]
	for in.Ok() && len(in.Src) > 0 {
		var n Name
		n.ID = in.VarintString()
		copy(n.Source.Topic[:], in.Span(len(n.Source.Topic)))
		n.Source.Partition, n.Offset, n.Timestamp = in.Uint16(), in.Varlong(), in.Varlong()
		n.Next = entry.Progress{Due: in.Varlong(), Run: in.Varlong()}
		r.Names = append(r.Names, n)
	}
	if !in.Ok() {
		return errDamaged
	}
	return nil
}
