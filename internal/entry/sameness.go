package entry

import (
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/parse/cron"
)

const definitionBytes = 8 + 3*uint48Bytes

// Definition is as much of a schedule as an ensure is compared with. It outlives the schedule for
// as long as an ensure from before its last occurrence may be unread.
type Definition struct {
	// Digest covers all but its times.
	Digest uint64
	// Requested is the time that it counts from, and Progress any one of its occurrences.
	Requested int64
	Progress
	// Labels let a cancel-all reach a schedule that has just been finished.
	Labels string
}

// Definition needs the entry's whole message.
func (e *Entry) Definition() Definition {
	d := Definition{Digest: e.MessageDigest() ^ loopDigest(e.Loop), Requested: e.Timestamp, Progress: e.Progress, Labels: e.Labels}
	if e.Origin != nil {
		d.Requested = e.Origin.Requested
	}
	return d
}

// Has reports whether the schedule is that of a request with this first occurrence, loop and MessageDigest.
func (d Definition) Has(first int64, loop *delay.Loop, messageDigest uint64) bool {
	e := Entry{Loop: loop, Progress: Progress{Due: first, Run: 1}}
	return d.Digest == messageDigest^loopDigest(loop) && e.SkipTo(d.Due) && e.Progress == d.Progress
}

// SkipTo moves on to the first occurrence that is due at or after a time, and reports false if there is none.
func (e *Entry) SkipTo(at int64) bool {
	if e.Loop != nil && !e.Loop.End.IsZero() && e.Loop.End.UnixMilli() < e.Due {
		return false // only an ensure may end before it starts
	}
	return e.Due >= at || e.Loop != nil && e.moveTo(e.Loop.FirstAfter(e.occurrence(), time.UnixMilli(at-1)))
}

// MessageDigest covers what is delivered, and where. Tracing headers, which differ with each sending, are left out.
func (e *Entry) MessageDigest() uint64 {
	text := kbin.AppendVarintString(kbin.AppendVarintString(make([]byte, 0, 256), e.Target), e.Labels)
	text = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(text, int64(e.Partition)), e.Jitter), e.ExpireAfter)
	text = kbin.AppendVarintBytes(text, e.Key)
	for _, h := range e.Headers {
		if !isTracing(h.Key) {
			text = kbin.AppendVarintBytes(kbin.AppendVarintString(text, h.Key), h.Value)
		}
	}
	text = binary.BigEndian.AppendUint64(kbin.AppendBool(text, e.Value == nil), xxhash.Sum64(e.Value))
	return xxhash.Sum64(text)
}

// loopDigest is 0 for no loop.
func loopDigest(loop *delay.Loop) uint64 {
	if loop == nil {
		return 0
	}
	parsed := *loop
	if parsed.Zone == "UTC" {
		parsed.Zone = ""
	}
	if loop.Cron != "" {
		if schedule, err := cron.Parse(loop.Cron); err == nil {
			parsed.Cron = schedule.Canonical()
		}
	}
	return xxhash.Sum64(appendLoop(make([]byte, 0, 64), &parsed))
}

var (
	tracingHeaders  = []string{"traceparent", "tracestate", "baggage", "b3", "uber-trace-id", "x-amzn-trace-id", "x-cloud-trace-context", "sentry-trace", "newrelic", "elasticapmtraceparent", "sw8"}
	tracingPrefixes = []string{"x-b3-", "x-datadog-", "dd-pathway-ctx", "uberctx-", "ot-tracer-", "ot-baggage-", "sw8-", "ce_traceparent", "ce_tracestate"}
)

func isTracing(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains(tracingHeaders, name) || slices.ContainsFunc(tracingPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Append appends the bytes that follow a finished schedule's tombstone.
func (d Definition) Append(dst []byte) []byte {
	dst = appendUint48(appendUint48(appendUint48(binary.BigEndian.AppendUint64(dst, d.Digest), d.Requested), d.Due), d.Run)
	return append(dst, d.Labels...)
}

func readDefinition(raw []byte) *Definition {
	if len(raw) < definitionBytes {
		return nil
	}
	return &Definition{
		Digest: binary.BigEndian.Uint64(raw), Requested: uint48(raw[8:]), Labels: string(raw[definitionBytes:]),
		Progress: Progress{Due: uint48(raw[8+uint48Bytes:]), Run: uint48(raw[8+2*uint48Bytes:])},
	}
}

// SkipDone moves a schedule past what a mark covers, which is all due by through, and makes a tombstone of it if nothing is left.
// Where ensures are in use, that keeps the definition. One with labels then stays as it is, for a cancel-all to find; delivery skips it.
func (e *Entry) SkipDone(skip func(*Entry) bool, through int64, ensures bool) {
	before := e.Progress
	switch {
	case skip(e):
		return
	case !ensures || e.Opaque:
	case e.Labels != "":
		e.Progress = before
		return
	default:
		e.Ended = e.Definition().Ended(e.Loop, through)
	}
	e.Kind = Finished
}

// Ended returns the definition as a tombstone keeps it: at the schedule's last occurrence, even if that was skipped.
// It is nil if that is after through. The schedule was then stopped, and did not run out.
func (d Definition) Ended(loop *delay.Loop, through int64) *Definition {
	e := Entry{Loop: loop, Progress: d.Progress}
	if later := e; later.SkipTo(through + 1) {
		return nil
	}
	for step := through - e.Due; step > 0 && loop != nil; {
		if !e.SkipTo(e.Due + step) {
			step /= 2
		}
	}
	d.Progress = e.Progress
	return &d
}

// KeptUntil returns the time from which a tombstone's wait counts.
func (e *Entry) KeptUntil() int64 {
	if e.Ended != nil {
		return max(e.Timestamp, e.Ended.Due)
	}
	return e.Timestamp
}
