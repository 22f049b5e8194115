package doctor

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/journal"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/statetopic"
)

// checkJournal looks at what exactly-once delivery needs, if the settings ask for that.
func (e *exam) checkJournal(ctx context.Context) {
	const check = "exactly-once"
	s := e.settings
	if s.Delivery != settings.ExactlyOnce {
		return
	}
	claimed, _ := e.store.StateTopic(ctx) // its own check reports that
	stateTopic := cmp.Or(s.StateTopic, claimed.Name, s.RequestTopics[0]+settings.StateSuffix)
	if _, err := e.kafka.Topic(ctx, stateTopic); errors.Is(err, kafka.TopicAuthorizationFailed) {
		e.fail(check, statetopic.Grant(stateTopic), "it needs the state topic, and %s is forbidden", stateTopic)
		return
	}
	if e.kafka.MayDropMarkers(ctx) {
		e.warn("kafka-release", journal.DroppedMarkers.Fix, "%s", journal.DroppedMarkers.Cause)
	}
	name := stateTopic + settings.JournalSuffix
	err := journal.Check(ctx, e.kafka, name)
	obstacle, lasts := errors.AsType[*journal.Obstacle](err)
	switch {
	case lasts:
		e.fail(check, obstacle.Fix, "%s", obstacle.Cause)
	case errors.Is(err, kafka.UnknownTopicOrPartition):
		e.pass(check, "the brokers have transactions; the bridge creates the journal %s when it starts, for which it needs Create", name)
	case err != nil:
		e.warn(check, "Run the doctor again in a moment, and check the brokers' logs.", "%v", err)
	default:
		e.checkJournalRetention(ctx, check, name)
	}
}

func (e *exam) checkJournalRetention(ctx context.Context, check, name string) {
	config, _ := e.kafka.TopicConfig(ctx, name, retentionMs, retentionBytes) // it has just been read
	millis, _ := strconv.ParseInt(config[retentionMs], 10, 64)
	if wanted := journal.Retention(e.settings); millis > 0 && millis < wanted.Milliseconds() {
		e.warn(check, "Set its retention.ms to "+strconv.FormatInt(wanted.Milliseconds(), 10)+".",
			"%s is kept for only %s, and a rebuild or a longer outage may repeat what it no longer names", name, time.Duration(millis)*time.Millisecond)
	} else if bytes, _ := strconv.ParseInt(config[retentionBytes], 10, 64); bytes > 0 {
		e.warn(check, "Set its retention.bytes to -1.", "%s is cut by size, and a rebuild may repeat what it no longer names", name)
	} else {
		e.pass(check, "the brokers have transactions, and the journal %s is fit for use", name)
	}
	if topic, err := e.kafka.Topic(ctx, name); err == nil {
		e.checkOwnReplicas(ctx, topic)
	}
}
