package consumer

import (
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// ensure is what it takes to compare a request that says so with its id's schedule.
type ensure struct {
	request entry.Entry // its version alone
	headers []kafka.Header
	digest  uint64 // of its message
	// spent means that it has no occurrence from its timestamp on.
	spent bool
}

// newEnsure also moves the entry past the occurrences from before its request.
func newEnsure(e *entry.Entry, headers []kafka.Header) *ensure {
	en := &ensure{request: entry.Entry{Kind: entry.Cancel, ID: e.ID, Source: e.Source, Offset: e.Offset, Timestamp: e.Timestamp, Arrival: e.Arrival}, digest: e.MessageDigest()}
	for _, h := range headers {
		// They point into the fetch's buffer.
		en.headers = append(en.headers, kafka.Header{Key: strings.Clone(h.Key), Value: slices.Clone(h.Value)})
	}
	en.spent = !e.SkipTo(e.Timestamp)
	return en
}

// compare reports whether a schedule is the request's, and whether it has an occurrence left at the request's timestamp. It reads
// the request as if it had been sent with the schedule, so that a wait counts from the same time and no delivery plays a part.
func (en *ensure) compare(d entry.Definition) (same, lasts bool) {
	request, err := delay.Parse(en.headers, time.UnixMilli(d.Requested))
	then := entry.Entry{Loop: request.Loop, Progress: entry.Progress{Due: max(request.Due.UnixMilli(), 1), Run: 1}}
	same = err == nil && d.Has(then.Due, then.Loop, en.digest)
	return same, same && then.SkipTo(en.request.Timestamp)
}

// decide makes the change what the request amounts to, given what the id holds. It leaves the
// window alone: one that hung on the verdict would be lost to a rebuild that cannot repeat that.
func (en *ensure) decide(c *shard.Change, held shard.Holding) {
	var same, lasts, stoppable bool
	if d := held.Definition; d != nil {
		same, lasts = en.compare(*d)
		// One that had yet to run out may have been finished before this request was read.
		stoppable = held.Pending || d.Due >= en.request.Timestamp
	}
	switch r := &en.request; {
	case held.Source == r.Source && held.Offset >= r.Offset && held.Arrival >= r.Arrival:
		// A rebuild has kept what this request, or a later one, made of the id; or a full Redis has applied a later one.
		c.Ignored, c.Quiet = new(shard.Ignored), true
	case lasts, en.spent && same:
		c.Ignored = &shard.Ignored{Shield: r.Window(r.Timestamp, false), At: r.Timestamp}
	case en.spent && stoppable:
		*c = shard.Change{ID: c.ID, Kind: entry.Cancel, At: r.Timestamp, Data: r.Append(nil, entry.Route{}), Window: c.Window, Quiet: c.Quiet}
	case en.spent:
		// A shield would keep a cancel from a schedule that is not this request's.
		c.Ignored = new(shard.Ignored)
	}
	c.Ensure = true
}
