package entry

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"
	"unsafe"

	"github.com/klauspost/compress/zstd"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/parse/resume"
)

const (
	maxValueBytes = 16 << 20
	maxHeaders    = 1 << 15
)

var (
	// ErrNewerFormat means that a later release wrote the data.
	ErrNewerFormat = errors.New("it was written by a newer release of delaybridge; run that release or a later one")

	// ErrDamaged means that an entry cannot be decoded.
	ErrDamaged = errors.New("the stored entry is damaged")

	unpacker = sync.OnceValue(func() *zstd.Decoder {
		// The options are constant and valid, so there is no error.
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(2), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxMemory(maxValueBytes))
		return decoder
	})
)

// Stored is a decoded entry and the bytes that identify it in Redis.
type Stored struct {
	Entry
	// prefix is the head and the progress, as they were read.
	prefix    string
	headBytes int
}

// Prefix changes whenever the entry's version or progress does.
func (s *Stored) Prefix() string { return s.prefix }

// NewPrefix is Prefix with the progress as it is now.
func (s *Stored) NewPrefix() []byte {
	return s.appendProgress(append(make([]byte, 0, len(s.prefix)+16), s.prefix[:s.headBytes]...))
}

// RouteRef returns the Ref in a schedule's bytes, or "" if they have none.
func RouteRef(data string) string {
	if len(data) < routeAt+refBytes || data[kindAt] >= finishedKind {
		return ""
	}
	return data[routeAt : routeAt+refBytes]
}

// Member is a sorted-set member: a stamp that sorts by arrival, then the id.
type Member string

// MemberOf returns the member that belongs to an entry's bytes.
func MemberOf(id, data string) Member {
	return Member(data[min(len(data), arrivalAt):min(len(data), sourceAt)] + id)
}

// ID returns the schedule's id.
func (m Member) ID() string { return string(m[min(len(m), StampBytes):]) }

// Arrival returns the entry's Arrival.
func (m Member) Arrival() int64 { return m.uint48(0) }

// Offset returns the request's offset.
func (m Member) Offset() int64 { return m.uint48(offsetAt - arrivalAt) }

// MayBeFrom reports whether the request may be from a source. A member has only a digest of it.
func (m Member) MayBeFrom(s Source) bool {
	return len(m) >= StampBytes && m[StampBytes-2] == s.digest()
}

// Size returns about how many bytes the entry takes, inflated.
func (m Member) Size() int {
	if len(m) < StampBytes {
		return 0
	}
	return int(math.Exp2(float64(min(m[StampBytes-1], 100)) / 4))
}

// Indexes reports whether data is the schedule that the member stands for.
func (m Member) Indexes(data string) bool {
	return len(m) >= StampBytes && RouteRef(data) != "" && data[arrivalAt:sourceAt] == string(m[:StampBytes])
}

func (m Member) uint48(at int) int64 {
	if len(m) < StampBytes {
		return 0
	}
	return uint48([]byte(m[at : at+uint48Bytes]))
}

// Decode fills s from an entry's bytes and the Name of its route. Key, Value
// and Headers point into data and id, so they must not be written to.
func (s *Stored) Decode(id, data, routeName string) error {
	return s.decode(id, data, routeName, true)
}

// DecodeOutline is Decode without the key, headers and value, so data may be cut short after the loop and the origin.
func (s *Stored) DecodeOutline(id, data, routeName string) error {
	return s.decode(id, data, routeName, false)
}

func (s *Stored) decode(id, data, routeName string, withPayload bool) error {
	raw := view(data)
	if len(raw) > 0 && raw[0] > Format {
		return fmt.Errorf("the entry has format %d: %w", raw[0], ErrNewerFormat)
	}
	if len(raw) < routeAt+uint48Bytes || raw[0] == 0 || raw[kindAt] > cancelKind {
		return ErrDamaged
	}
	*s = Stored{Entry: Entry{
		ID: id, Arrival: uint48(raw[arrivalAt:]), Offset: uint48(raw[offsetAt:]), Partition: delay.AnyPartition,
		Source: Source{TopicTag(raw[sourceAt:]), binary.BigEndian.Uint16(raw[kindAt-2:])},
	}}
	kind := raw[kindAt]
	if kind >= finishedKind {
		s.Kind, s.Timestamp = Finished+Kind(kind-finishedKind), uint48(raw[routeAt:])
		if s.Kind == Finished {
			s.Ended = readDefinition(raw[routeAt+uint48Bytes:])
		}
		return nil
	}

	var named bool
	if s.Target, s.RequestTopic, named = SplitRoute(routeName); !named {
		return fmt.Errorf("%w: the name of its target is gone", ErrDamaged)
	}
	in := kbin.Reader{Src: raw[routeAt:]}
	in.Span(refBytes)
	s.Opaque, s.Timestamp = kind&opaqueKind != 0, s.Arrival
	if kind&ownTimestampKind != 0 {
		s.Timestamp = int64(in.Uint16())<<32 | int64(in.Uint32())
	}
	s.headBytes = len(raw) - len(in.Src)
	labelled := s.readProgress(&in)
	if s.prefix = data[:len(raw)-len(in.Src)]; labelled {
		s.Labels = in.UnsafeString()
	}
	return s.readMessage(&in, withPayload)
}

func (e *Entry) readProgress(in *kbin.Reader) (labelled bool) {
	flags := in.Int8()
	e.Due, e.Run = e.Arrival+in.Varlong(), 1
	if flags&hasRun != 0 {
		e.Run = in.Varlong()
	}
	if flags&hadFailure != 0 {
		_, _, _ = in.Varlong(), in.Varlong(), in.UnsafeVarintString()
	}
	return flags&hasLabels != 0
}

func (e *Entry) readMessage(in *kbin.Reader, withPayload bool) error {
	flags := in.Uvarint()
	e.ETF1 = flags&isETF1 != 0
	if flags&hasPartition != 0 {
		e.Partition = in.Varint()
	}
	if flags&hasJitter != 0 {
		e.Jitter = in.Varlong()
	}
	if flags&hasExpiry != 0 {
		e.ExpireAfter = in.Varlong()
	}
	if flags&hasLoop != 0 {
		e.Loop = readLoop(in)
	}
	if flags&hasOrigin != 0 {
		e.Origin = &resume.Origin{Source: in.UnsafeVarintString(), Requested: in.Varlong()}
	}
	if !withPayload {
		flags = nullKey | nullValue
	}
	switch {
	case flags&keyIsID != 0:
		e.Key = view(e.ID)
	case flags&nullKey == 0:
		e.Key = in.VarintBytes()
	}
	if flags&hasHeaders != 0 {
		count := in.Varint()
		if count < 0 || count > maxHeaders || int(count) > len(in.Src) {
			return ErrDamaged
		}
		e.Headers = make([]kafka.Header, count)
		for i := range e.Headers {
			e.Headers[i] = kafka.Header{Key: readHeaderName(in), Value: in.VarintBytes()}
		}
	}
	if !in.Ok() || !e.plausible() {
		return ErrDamaged
	}

	switch {
	case flags&packedValue != 0:
		var err error
		if e.Value, err = unpacker().DecodeAll(in.Src, []byte{}); err != nil {
			return fmt.Errorf("%w: %w", ErrDamaged, err)
		}
	case flags&nullValue == 0:
		e.Value = in.Src
	}
	return nil
}

// plausible keeps damaged numbers away from the loop arithmetic.
func (e *Entry) plausible() bool {
	inRange := func(ms int64) bool { return ms >= 0 && ms <= MaxTimestamp }
	if l := e.Loop; l != nil && l.Months != 0 && (l.Months < 0 || l.Day < 1 || l.Day > 31 || l.TimeOfDay < 0 || l.TimeOfDay >= 24*time.Hour) {
		return false
	}
	if l := e.Loop; l != nil && (l.Cron == "" && l.Months == 0 && l.Every < time.Millisecond || l.MaxInterval < 0 || l.Times < 0 || !(l.Factor == 0 || l.Factor >= 1)) {
		return false
	}
	return inRange(e.Due) && inRange(e.Jitter) && inRange(e.ExpireAfter) && e.Run >= 1 && e.Partition >= delay.AnyPartition
}

func readLoop(in *kbin.Reader) *delay.Loop {
	flags := in.Int8()
	l := &delay.Loop{Power: flags&powerLoop != 0, StartsAfterWait: flags&startsAfterWait != 0, AllMissed: flags&allMissed != 0}
	l.Every = time.Duration(in.Varlong())
	if flags&noBackoff == 0 {
		l.MaxInterval, l.Factor = time.Duration(in.Varlong()), math.Float64frombits(uint64(in.Int64()))
	}
	l.Times = in.Varlong()
	if flags&hasEnd != 0 {
		l.End = time.UnixMilli(in.Varlong())
	}
	if flags&noCron == 0 {
		// These two are copied: the cache of parsed crons would pin the whole entry.
		l.Cron, l.Zone = in.VarintString(), in.VarintString()
	}
	if flags&hasMonths != 0 {
		l.Months, l.Day, l.TimeOfDay = int(in.Int8()), int(in.Int8()), time.Duration(in.Varlong())*time.Millisecond
	}
	return l
}

func uint48(b []byte) int64 {
	return int64(binary.BigEndian.Uint16(b))<<32 | int64(binary.BigEndian.Uint32(b[2:]))
}

// view saves a copy of every payload on its way from Redis to Kafka.
func view(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
