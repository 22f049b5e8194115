package doctor

import (
	"context"
	"time"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/events"
)

// checkEventsTopic repeats what the instances have found, as checkStateTopic does.
func (e *exam) checkEventsTopic(ctx context.Context) {
	const check = "events"
	switch topic, err := e.store.EventsTopic(ctx); {
	case err != nil:
		e.skip(check, "%v", err)
	case topic.Off == events.OffOnPurpose:
		e.skip(check, "%s", topic.Off)
	case topic.Off != "":
		e.warn(check, topic.Fix, "they are off, so there is no history, and a cancel cannot tell its result: %s", topic.Off)
	case topic.Name == "":
		e.skip(check, "no instance has tried the topic yet")
	case e.store.Now().Sub(time.UnixMilli(topic.GapAt)) < events.GapIsNewsFor:
		e.warn(check, "The bridge's log has the cause. If it goes on, check the leaders and limits of "+topic.Name+".",
			"some up to %s may have been dropped, so a history may have a gap", admin.Instant(topic.GapAt))
	default:
		e.pass(check, "%s is on", topic.Name)
		if found, err := e.kafka.Topic(ctx, topic.Name); err == nil {
			e.checkOwnReplicas(ctx, found)
		}
	}
}
