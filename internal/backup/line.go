package backup

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"time"
	"unicode"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/parse/files"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

// Format rises when a line changes its meaning. A new kind or field needs no new format, since a
// release that does not know it names the line and goes on.
const Format = 1

// Kind says what a line holds.
type Kind string

// The kinds. A file has an export line, any number of the next four, and an end line.
const (
	KindExport   Kind = "export"
	KindPolicy   Kind = "policy"
	KindSchedule Kind = "schedule"
	KindLetter   Kind = "letter"
	KindWindow   Kind = "window"
	KindEnd      Kind = "end"
)

// Head is a file's first line.
type Head struct {
	Kind   Kind    `json:"kind"`
	Format int     `json:"format"`
	At     Instant `json:"at"`
	// Topics are the tags of the request topics, by which a deployment knows its own export.
	Topics []string `json:"topics"`
}

type end struct {
	Kind Kind `json:"kind"`
	// Count is of the lines between the first and this. It is nil in a file that was filtered on purpose.
	Count *int `json:"count"`
}

// Item is a target's policy, a schedule, a dead letter on its way to its topic, or a window of delay-unique-for.
type Item struct {
	Kind  Kind    `json:"kind"`
	ID    payload `json:"id,omitzero"`
	Until Instant `json:"until,omitzero"` // all that a window has besides

	Target      string  `json:"target,omitempty"`
	Partition   *int32  `json:"partition,omitempty"`
	Due         Instant `json:"due,omitzero"`
	Jitter      string  `json:"jitter,omitempty"`
	ExpireAfter string  `json:"expire_after,omitempty"`
	Labels      payload `json:"labels,omitzero"`
	Loop        *loop   `json:"loop,omitempty"`
	ETF1        bool    `json:"etf1,omitempty"`
	Source      string  `json:"source,omitempty"`
	Requested   Instant `json:"requested,omitzero"`

	// A policy has only its target and these.
	Paused  bool    `json:"paused,omitempty"`
	Rate    float64 `json:"rate,omitempty"`
	Changed Instant `json:"changed,omitzero"`

	// What is null is left out.
	Key     payload  `json:"key,omitzero"`
	Headers []header `json:"headers,omitempty"`
	Value   payload  `json:"value,omitzero"`
}

// loop is a rule in the words of its headers, and the place in it.
type loop struct {
	Run         int64        `json:"run"`
	Every       string       `json:"every,omitempty"`
	Backoff     string       `json:"backoff,omitempty"`
	MaxInterval string       `json:"max_interval,omitempty"`
	AfterWait   bool         `json:"after_wait,omitempty"`
	Cron        string       `json:"cron,omitempty"`
	Timezone    string       `json:"timezone,omitempty"`
	Times       int64        `json:"times,omitempty"`
	End         Instant      `json:"end,omitzero"`
	Missed      delay.Missed `json:"missed"`
}

type header struct {
	Name  payload `json:"name"`
	Value payload `json:"value"`
}

// ItemOf shares the entry's memory.
func ItemOf(e *entry.Entry) Item {
	origin := e.FirstRequest()
	item := Item{
		Kind: KindLetter, ID: payload(e.ID), Source: origin.Source, Requested: InstantAt(origin.Requested),
		Key: e.Key, Headers: headersOf(e.Headers), Value: e.Value,
	}
	if e.Target == "" {
		return item
	}
	item.Kind, item.Target, item.Due, item.ETF1 = KindSchedule, e.Target, InstantAt(e.Due), e.ETF1
	item.Jitter, item.Loop = spell(time.Duration(e.Jitter)*time.Millisecond), loopOf(e.Loop, e.Run)
	item.ExpireAfter = spell(time.Duration(e.ExpireAfter) * time.Millisecond)
	if e.Labels != "" {
		item.Labels = payload(e.Labels)
	}
	if e.Partition != delay.AnyPartition {
		item.Partition = &e.Partition
	}
	return item
}

// WindowItem is id's window, which ends at the given Unix millisecond.
func WindowItem(id string, end int64) Item {
	return Item{Kind: KindWindow, ID: payload(id), Until: InstantAt(end)}
}

func loopOf(l *delay.Loop, run int64) *loop {
	if l == nil {
		return nil
	}
	rule := &loop{
		Run: run, Every: spell(l.Every), MaxInterval: spell(l.MaxInterval), AfterWait: l.StartsAfterWait,
		Cron: l.Cron, Timezone: l.Zone, Times: l.Times, Missed: delay.MissedOnce,
	}
	if l.Months != 0 {
		// The due time alone would not do: a short month or a clock change may have moved it.
		rule.Every = timeparse.Monthly{Months: l.Months, Day: l.Day, Clock: l.TimeOfDay}.String()
	}
	if l.Power {
		rule.Backoff = "power"
	} else if l.Factor != 0 {
		rule.Backoff = strconv.FormatFloat(l.Factor, 'f', -1, 64)
	}
	if !l.End.IsZero() {
		rule.End = InstantAt(l.End.UnixMilli())
	}
	if l.AllMissed {
		rule.Missed = delay.MissedAll
	}
	return rule
}

func headersOf(headers []kafka.Header) []header {
	list := make([]header, len(headers))
	for i, h := range headers {
		list[i] = header{payload(h.Key), h.Value}
	}
	return list
}

func spell(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return d.String()
}

// payload is files.Bytes, except that it gives way to base64 where escapes would take much more
// room. A value of zero bytes would otherwise grow sixfold, past the longest line that is read.
type payload []byte

func (p payload) MarshalJSON() ([]byte, error) {
	escapesLeft := 16 + len(p)/16
	for _, r := range string(p) {
		if r == '\n' || unicode.IsPrint(r) {
			continue
		}
		if escapesLeft--; escapesLeft < 0 {
			return append(base64.StdEncoding.AppendEncode([]byte(`{"base64":"`), p), `"}`...), nil
		}
	}
	return files.Bytes(p).MarshalJSON()
}

func (p *payload) UnmarshalJSON(data []byte) error {
	if err := (*files.Bytes)(p).UnmarshalJSON(data); err != nil {
		return fmt.Errorf("%.32q %w", data, err)
	}
	return nil
}
