package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/events"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// Event is a delay.Event with the API's own forms of ids and times.
type Event struct {
	Kind      delay.EventKind `json:"event"`
	ID        Bytes           `json:"id"`
	At        Instant         `json:"at"`
	Target    string          `json:"target,omitempty"`
	Due       Instant         `json:"due,omitempty"`
	Run       int64           `json:"run,omitempty"`
	Requested Instant         `json:"requested,omitempty"`
	Source    string          `json:"source,omitempty"`
	Cause     string          `json:"cause,omitempty"`
	Record    string          `json:"record,omitempty"`
	Code      delay.Code      `json:"code,omitempty"`
}

func eventOf(e *delay.Event) Event {
	instant := func(t time.Time) Instant { return Instant(max(t.UnixMilli(), 0)) }
	return Event{e.Kind, Bytes(e.ID), instant(e.At), e.Target, instant(e.Due), e.Run, instant(e.Requested), e.Source, e.Cause, e.Record, e.Code}
}

// eventsTopic returns what the instances have noted. Without Redis it goes by the settings, and doubt says why.
func (a *Admin) eventsTopic(ctx context.Context) (topic delaystore.EventsTopic, doubt error) {
	ctx, cancel := context.WithTimeout(ctx, briefPatience)
	defer cancel()
	topic, doubt = a.store.EventsTopic(ctx)
	if topic.Name == "" && topic.Off == "" && a.settings.EventsTopic == settings.NoTopic {
		topic.Off = events.OffOnPurpose
	}
	topic.Name = cmp.Or(topic.Name, a.settings.EventsTopic, a.settings.RequestTopics[0]+settings.EventsSuffix)
	return topic, doubt
}

func (a *Admin) openTrail(ctx context.Context, topic delaystore.EventsTopic, id string) (*events.Trail, error) {
	if topic.Off != "" {
		return nil, refuse(CodeEventsOff, "events are off: %s", causeAndFix(topic.Off, topic.Fix))
	}
	trail, err := events.OpenTrail(ctx, a.kafka, topic.Name, id)
	switch {
	case errors.Is(err, kafka.UnknownTopicOrPartition):
		return nil, refuse(CodeEventsOff, "there is no events topic %s; start the bridge, which creates it, or set BRIDGE_EVENTS_TOPIC as the bridge has it", topic.Name)
	case errors.Is(err, kafka.TopicAuthorizationFailed):
		return nil, refuse(CodeEventsOff, "this Kafka user may not read the events topic; allow it Read on %s", topic.Name)
	}
	return trail, err
}

func causeAndFix(cause, fix string) string {
	if fix == "" {
		return cause
	}
	return cause + ". " + fix
}

// addEvents repeats what the instances have found, as addStateTopic does.
func (a *Admin) addEvents(ctx context.Context, s *Stats) {
	switch topic, err := a.store.EventsTopic(ctx); {
	case err != nil:
		s.Warnings = append(s.Warnings, fmt.Sprintf("The events topic could not be checked: %v.", err))
	case topic.Fix != "":
		s.Warnings = append(s.Warnings, "Events are off, so there is no history, and a cancel cannot tell its result: "+causeAndFix(topic.Off, topic.Fix))
	case topic.Off == "" && int64(s.Now)-topic.GapAt < events.GapIsNewsFor.Milliseconds():
		s.Warnings = append(s.Warnings, fmt.Sprintf("Some events up to %s may have been dropped, so a history may have a gap. The bridge's log has the cause.", Instant(topic.GapAt)))
	}
}
