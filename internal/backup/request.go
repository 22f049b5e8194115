package backup

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/parse/resume"
)

// RepeatSafeFor is how long importing the same line again changes nothing.
const RepeatSafeFor = 24 * time.Hour

// Request returns the record that brings the item back. The caller checks it as it would any other.
func (i *Item) Request() (kafka.Message, error) {
	if err := i.check(); err != nil {
		return kafka.Message{}, err
	}
	if i.Kind == KindWindow {
		return kafka.Message{Headers: i.identify(nil, resume.State{Kind: resume.Window}).with(delay.HeaderUntil, i.Until.String())}, nil
	}

	const mostAdded = 8
	headers := make(headerList, 0, len(i.Headers)+mostAdded)
	for _, h := range i.Headers {
		if h.Name == nil {
			return kafka.Message{}, errors.New(`has a header with no "name"; use the line as bridge export wrote it`)
		}
		name := string(h.Name)
		if delay.IsRequestHeader(name) || delay.IsDeliveryHeader(name) {
			if i.Kind == KindSchedule && !i.ETF1 {
				return kafka.Message{}, fmt.Errorf("has the header %.64q, whose prefix is reserved; remove it", name)
			}
			name = resume.KeptPrefix + name
		}
		headers = append(headers, kafka.Header{Key: name, Value: h.Value})
	}
	state := i.state(resume.Letter)
	if i.Kind == KindSchedule {
		state.Kind, state.ETF1, headers = resume.Schedule, i.ETF1, i.describe(headers)
		if i.Loop != nil {
			state.Run, state.AfterWait = i.Loop.Run, i.Loop.AfterWait
		}
	}
	return kafka.Message{Key: i.Key, Value: i.Value, Headers: i.identify(headers, state)}, nil
}

// Skip returns the record that leaves the item out, now and in a repeat of the import.
func (i *Item) Skip() kafka.Message {
	return kafka.Message{Headers: i.identify(nil, i.state(resume.Skipped))}
}

// check words in the file's terms what the request's refusal would word in those of its headers.
func (i *Item) check() error {
	missing := func(field string) error {
		return fmt.Errorf("is a %s with no %q; use the line as bridge export wrote it", i.Kind, field)
	}
	switch {
	case i.ID == nil:
		return missing("id")
	case i.Kind == KindWindow && i.Until.IsZero():
		return missing("until")
	case i.Kind == KindWindow:
		return nil
	case i.Kind == KindSchedule && i.Target == "":
		return missing("target")
	case i.Kind == KindSchedule && i.Due.IsZero():
		return missing("due")
	case i.Requested.IsZero():
		return missing("requested")
	case !resume.IsSource(i.Source):
		return fmt.Errorf("has the source %.64q; write topic/partition/offset", i.Source)
	case i.Loop != nil && i.Loop.Run < 1:
		return errors.New(`has a loop with no "run"; write the number of its next occurrence, from 1`)
	}
	return nil
}

func (i *Item) state(kind resume.Kind) resume.State {
	return resume.State{Kind: kind, Origin: resume.Origin{Source: i.Source, Requested: i.Requested.Millis()}, Run: 1}
}

func (i *Item) identify(headers headerList, state resume.State) headerList {
	headers = append(headers, kafka.Header{Key: delay.HeaderID, Value: i.ID}).with(resume.Header, state.String())
	if state.Kind == resume.Window {
		return headers
	}
	return headers.with(delay.HeaderUniqueFor, RepeatSafeFor.String())
}

func (i *Item) describe(headers headerList) headerList {
	headers = headers.with(delay.HeaderTarget, i.Target).with(delay.HeaderUntil, i.Due.String()).
		with(delay.HeaderJitter, i.Jitter).with(delay.HeaderExpireAfter, i.ExpireAfter).with(delay.HeaderLabel, string(i.Labels))
	if i.Partition != nil {
		headers = headers.with(delay.HeaderPartition, strconv.Itoa(int(*i.Partition)))
	}
	l := i.Loop
	if l == nil {
		return headers
	}
	if l.Times != 0 {
		headers = headers.with(delay.HeaderTimes, strconv.FormatInt(l.Times, 10))
	}
	return headers.with(delay.HeaderEvery, l.Every).with(delay.HeaderBackoff, l.Backoff).with(delay.HeaderMaxInterval, l.MaxInterval).
		with(delay.HeaderCron, l.Cron).with(delay.HeaderTimezone, l.Timezone).
		with(delay.HeaderEnd, l.End.String()).with(delay.HeaderMissed, string(l.Missed))
}

type headerList []kafka.Header

// with leaves out an empty value.
func (l headerList) with(name, value string) headerList {
	if value == "" {
		return l
	}
	return append(l, kafka.Header{Key: name, Value: []byte(value)})
}
