package entry

import (
	"encoding/binary"
	"math"
	"math/bits"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/delaybridge/delaybridge/delay"
)

// Format is the version of the stored data, and the first byte of every entry.
const Format = 2

// Positions in an entry's head. The Lua scripts read the same ones.
const (
	arrivalAt   = 1
	offsetAt    = 7
	sourceAt    = 15
	kindAt      = 22
	routeAt     = 23
	refBytes    = 8
	uint48Bytes = 6

	// StampBytes is the length of the version that begins a sorted-set member.
	StampBytes = sourceAt - arrivalAt
	// HeadBytes is enough of an entry to tell which of two for one id wins.
	HeadBytes = routeAt + refBytes + uint48Bytes
	// MaxTimestamp is the largest time that the head can hold.
	MaxTimestamp = 1<<48 - 1
)

// Values of the head's kind byte. A schedule's is a sum of the first two.
const (
	opaqueKind       = 1
	ownTimestampKind = 2
	finishedKind     = 4
	cancelKind       = 5
)

const (
	hasRun     = 1 << iota
	hadFailure // in format 1, where a failure was the entry's and not its lane's
	hasLabels  // they follow the progress, where the scripts can find them
)

// The common flags come first, so that they fit one byte.
const (
	nullKey = 1 << iota
	keyIsID
	nullValue
	packedValue
	hasHeaders
	hasPartition
	hasLoop
	hasJitter
	isETF1
	hasOrigin
	hasExpiry
)

const (
	powerLoop = 1 << iota
	startsAfterWait
	allMissed
	hasEnd
	noBackoff
	noCron
	hasMonths
)

// packFrom is the value size from which compressing is worth its time.
const packFrom = 1024

var packer = sync.OnceValue(func() *zstd.Encoder {
	// The options are constant and valid, so there is no error.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(2),
		zstd.WithWindowSize(128<<10), zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false))
	return encoder
})

// Append appends the entry's bytes. A tombstone has no use for the route.
func (e *Entry) Append(dst []byte, route Route) []byte {
	dst = appendUint48(append(dst, Format), e.Arrival)
	dst = appendUint48(dst, e.Offset)
	dst = append(dst, e.Source.digest(), e.sizeClass())
	dst = e.Source.append(dst)

	switch e.Kind {
	case Finished:
		if dst = appendUint48(append(dst, finishedKind), e.Timestamp); e.Ended != nil {
			dst = e.Ended.Append(dst)
		}
		return dst
	case Cancel:
		return appendUint48(append(dst, cancelKind), e.Timestamp)
	case Schedule:
	}
	ownTimestamp := e.Timestamp != e.Arrival
	dst = append(append(dst, byte(flag(e.Opaque, opaqueKind)|flag(ownTimestamp, ownTimestampKind))), route.Ref...)
	if ownTimestamp {
		dst = appendUint48(dst, e.Timestamp)
	}
	if dst = e.appendProgress(dst); e.Labels != "" {
		dst = kbin.AppendString(dst, e.Labels)
	}
	return e.appendMessage(dst)
}

// sizeClass lets a read bound its bytes from the members alone. The entry,
// inflated, takes about 2 to the power of a quarter of it.
func (e *Entry) sizeClass() byte {
	size := uint(64 + len(e.Labels) + len(e.Key) + len(e.Value))
	for _, h := range e.Headers {
		size += uint(48 + len(h.Key) + len(h.Value))
	}
	top := bits.Len(size) - 1
	quarter := [...]int{1, 2, 2, 3, 3, 4, 4, 4}[size>>(top-3)&7]
	return byte(4*top + quarter)
}

func (e *Entry) appendProgress(dst []byte) []byte {
	dst = append(dst, byte(flag(e.Run != 1, hasRun)|flag(e.Labels != "", hasLabels)))
	dst = binary.AppendVarint(dst, e.Due-e.Arrival)
	if e.Run != 1 {
		dst = binary.AppendVarint(dst, e.Run)
	}
	return dst
}

func (e *Entry) appendMessage(dst []byte) []byte {
	value, packed := e.Value, false
	if len(value) >= packFrom {
		scratch := scratches.Get().(*[]byte)
		defer scratches.Put(scratch)
		smaller := packer().EncodeAll(value, (*scratch)[:0])
		if packed = len(smaller) <= len(value)-len(value)/8; packed {
			value = smaller
		}
	}
	sameKey := e.Key != nil && string(e.Key) == e.ID
	dst = binary.AppendUvarint(dst, flag(e.Key == nil, nullKey)|flag(sameKey, keyIsID)|
		flag(value == nil, nullValue)|flag(packed, packedValue)|flag(len(e.Headers) > 0, hasHeaders)|
		flag(e.Partition != delay.AnyPartition, hasPartition)|flag(e.Loop != nil, hasLoop)|
		flag(e.Jitter != 0, hasJitter)|flag(e.ETF1, isETF1)|flag(e.Origin != nil, hasOrigin)|flag(e.ExpireAfter != 0, hasExpiry))

	if e.Partition != delay.AnyPartition {
		dst = kbin.AppendVarint(dst, e.Partition)
	}
	if e.Jitter != 0 {
		dst = binary.AppendVarint(dst, e.Jitter)
	}
	if e.ExpireAfter != 0 {
		dst = binary.AppendVarint(dst, e.ExpireAfter)
	}
	if e.Loop != nil {
		dst = appendLoop(dst, e.Loop)
	}
	if e.Origin != nil {
		dst = binary.AppendVarint(kbin.AppendVarintString(dst, e.Origin.Source), e.Origin.Requested)
	}
	if e.Key != nil && !sameKey {
		dst = kbin.AppendVarintBytes(dst, e.Key)
	}
	if len(e.Headers) > 0 {
		dst = kbin.AppendVarint(dst, int32(len(e.Headers)))
		for _, h := range e.Headers {
			dst = kbin.AppendVarintBytes(appendHeaderName(dst, h.Key), h.Value)
		}
	}
	return append(dst, value...)
}

// A larger value outgrows its scratch, which then stays this size.
var scratches = sync.Pool{New: func() any { return new(make([]byte, 0, 64<<10)) }}

func appendLoop(dst []byte, l *delay.Loop) []byte {
	dst = append(dst, byte(flag(l.Power, powerLoop)|flag(l.StartsAfterWait, startsAfterWait)|flag(l.AllMissed, allMissed)|
		flag(!l.End.IsZero(), hasEnd)|flag(l.Factor == 0 && l.MaxInterval == 0, noBackoff)|flag(l.Cron == "" && l.Zone == "", noCron)|
		flag(l.Months != 0, hasMonths)))
	dst = binary.AppendVarint(dst, int64(l.Every))
	if l.Factor != 0 || l.MaxInterval != 0 {
		dst = binary.BigEndian.AppendUint64(binary.AppendVarint(dst, int64(l.MaxInterval)), math.Float64bits(l.Factor))
	}
	dst = binary.AppendVarint(dst, l.Times)
	if !l.End.IsZero() {
		dst = binary.AppendVarint(dst, l.End.UnixMilli())
	}
	if l.Cron != "" || l.Zone != "" {
		dst = kbin.AppendVarintString(kbin.AppendVarintString(dst, l.Cron), l.Zone)
	}
	if l.Months != 0 {
		dst = binary.AppendVarint(append(dst, byte(l.Months), byte(l.Day)), l.TimeOfDay.Milliseconds())
	}
	return dst
}

func flag(set bool, value uint64) uint64 {
	if set {
		return value
	}
	return 0
}

func appendUint48(dst []byte, v int64) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16(dst, uint16(v>>32)), uint32(v))
}
