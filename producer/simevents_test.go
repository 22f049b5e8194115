package producer

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/events"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const eventsTopic = "events"

// storeNote does what notes.lua does for a cancel, and the schedule that it has found or nil.
func (r *redisModel) storeNote(n int, cancel entry.Entry, found *stored) {
	if r.mark.Covers(new(entry.NoteFor(&cancel))) {
		return
	}
	note := entry.Entry{Opaque: true, Target: entry.NotesTarget, Partition: delay.AnyPartition, Offset: cancel.Offset, Arrival: cancel.Arrival, Timestamp: cancel.Arrival}
	note.Due, note.Run = cancel.Arrival+entry.NoteWait, 1
	kind, about, outline := entry.NoteNotPending, entry.MemberOf(cancel.ID, string(cancel.Append(nil, entry.Route{}))), ""
	route := entry.NewRoute("a", "requests")
	if found != nil {
		kind, about, outline = entry.NoteCancelled, found.Member, string(found.Append(nil, route))
	}
	if r.data.frontier <= r.data.blind {
		kind = entry.NoteUncertain
	}
	note.ID = entry.NotePrefix(n) + string(about)
	note.Value = append(append([]byte{byte(kind)}, make([]byte, 7)...), binary.BigEndian.AppendUint64(nil, uint64(cancel.Offset))[2:]...)
	note.Value = kbin.AppendString(kbin.AppendString(note.Value, route.Name), outline)
	if kind == entry.NoteNotPending {
		r.add(n, note, note.Due)
	} else {
		r.add(n, note, min(note.Arrival, r.data.frontier))
	}
}

// amendNote is for an item that was finished after its entry had gone.
func (s *shardData) amendNote(n int, item *shard.Item) {
	if at := slices.IndexFunc(s.pending, func(e stored) bool { return e.ID == entry.NotePrefix(n)+string(item.Member) }); at >= 0 {
		var prefix []byte
		if item.Again != 0 {
			prefix = item.NewPrefix()
		}
		s.pending[at].Value = slices.Concat(s.pending[at].Value, []byte{byte(len(prefix))}, prefix)
	}
}

// vouch does what the driver's does.
func (r *redisModel) vouch(p *poll) {
	s := &r.data.shards[p.read.Shard]
	if slices.ContainsFunc(p.deliveries, func(d *delivery) bool { return d.note != nil }) {
		s.finishes++
		p.read.Finishes = s.finishes
	}
}

func (w *world) announce(announced []events.Event) {
	for _, e := range announced {
		w.noteEvent([]byte(e.ID), e.Append(nil))
	}
}

func (w *world) noteEvent(key, value []byte) {
	w.logf("an event says %s", value)
	e, ok := delay.ReadEvent(key, value)
	if w.events, w.seen[string(e.Kind)] = append(w.events, e), true; !ok {
		w.violate("%s is no event", value)
	}
}

func offsetOf(place string) int64 {
	offset, _ := strconv.ParseInt(place[strings.LastIndex(place, "/")+1:], 10, 64)
	return offset
}

// checkEvents holds the events against what was written, once all is done.
func (w *world) checkEvents() {
	verdicts := make(map[int64][]delay.EventKind)
	for _, e := range w.events {
		went := func(got write) bool { return got.Offset == offsetOf(e.Source) && got.run >= e.Run }
		switch e.Kind {
		case delay.EventDelivered, delay.EventDeadLettered:
			if !slices.ContainsFunc(w.writes, went) {
				w.violate("%s run %d is said to be %s, and is not", e.ID, e.Run, e.Kind)
			}
			continue
		case delay.EventCancelled:
			if slices.ContainsFunc(w.writes, went) {
				w.violate("%s run %d is said to be cancelled, and went", e.ID, e.Run)
			}
		case delay.EventUncertain:
			if w.faults == 0 {
				w.violate("%s is uncertain with no fault", e.ID)
			}
		}
		verdicts[offsetOf(e.Cause)] = append(verdicts[offsetOf(e.Cause)], e.Kind)
	}
	for _, got := range w.writes {
		if !slices.ContainsFunc(w.events, func(e delay.Event) bool {
			return e.Record != "" && offsetOf(e.Source) == got.Offset && e.Run == got.run
		}) && (w.exactlyOnce || len(w.upsets) == 0) {
			w.violate("%s run %d went with no event", got.ID, got.run)
		}
	}
	for _, r := range w.requests {
		switch kinds := verdicts[r.Offset]; {
		case r.Kind != entry.Cancel:
		case len(kinds) == 0, w.faults == 0 && len(kinds) > 1, slices.Contains(kinds, delay.EventCancelled) && slices.Contains(kinds, delay.EventNotPending):
			w.violate("the cancel at offset %d has the verdicts %v", r.Offset, kinds)
		case slices.Contains(kinds, delay.EventNotPending) && r.stops != nil && !w.hasGoneWhole(r.stops):
			w.violate("the cancel at offset %d is said to have stopped nothing", r.Offset)
		}
	}
}

func (w *world) hasGoneWhole(r *request) bool {
	return slices.ContainsFunc(w.writes, func(got write) bool {
		return got.request == r && (got.run == r.runs || got.reason != "" && got.at.After(time.UnixMilli(r.expiresAt(r.runs))))
	})
}
