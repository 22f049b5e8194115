package doctor

import (
	"context"
	"strconv"
	"time"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/snapshot"
)

const (
	retentionCheck = "retention"
	snapshotsCheck = "snapshots"
)

// checkRetention asks whether Kafka could still rebuild what is pending, if Redis were lost.
func (e *exam) checkRetention(ctx context.Context, topics []requestTopic) {
	topics = append(topics, e.etf1Topics(ctx)...)
	for _, topic := range topics {
		if limit, _ := strconv.ParseInt(topic.config[retentionBytes], 10, 64); limit > 0 {
			e.warn(retentionCheck, alter(topic.Name, retentionBytes+"=-1"),
				"%s also drops requests by size, so a burst can delete some that are unread or in no snapshot", topic.Name)
		}
	}
	state, err := e.store.StateTopic(ctx)
	if err == nil && state.Name != "" && state.Off == "" {
		err = e.checkSnapshots(ctx, topics)
	} else if err == nil {
		err = e.checkSchedules(ctx, topics)
	}
	if err != nil {
		e.skip(retentionCheck, "%v", err)
	}
}

// etf1Topics leaves it to checkRequestTopics to report what cannot be read.
func (e *exam) etf1Topics(ctx context.Context) (found []requestTopic) {
	for _, name := range e.settings.ETF1Topics {
		if topic, err := e.kafka.Topic(ctx, name); err == nil {
			config, _ := e.kafka.TopicConfig(ctx, name, append([]string{retentionBytes}, snapshot.RetentionSettings...)...)
			found = append(found, requestTopic{topic, config})
		}
	}
	return found
}

// checkSnapshots looks at no schedule, since a snapshot keeps one of any length.
func (e *exam) checkSnapshots(ctx context.Context, topics []requestTopic) error {
	shards, err := e.store.Status(ctx)
	if err != nil {
		return err
	}
	const keepRunning = "Keep an instance running. If this lasts, see DelayBridgeSnapshotsBehind in docs/operations.md."
	saved := admin.SnapshotsOf(shards)
	if saved.ShardsWithout > 0 {
		e.warn(snapshotsCheck, keepRunning, "%d of %d shards have no snapshot, so they can be rebuilt only as far back as the requests' retention", saved.ShardsWithout, len(shards))
	} else {
		e.pass(snapshotsCheck, "every shard has a snapshot, so a schedule may outlast its request")
	}

	interval := e.settings.SnapshotEvery
	for _, topic := range topics {
		interval = snapshot.Interval(interval, snapshot.RetentionOf(topic.config))
	}
	for _, topic := range topics {
		switch retention := snapshot.RetentionOf(topic.config); {
		case retention == 0:
			e.noteNoRetention(topic)
		case saved.Lag(retention):
			e.warn(retentionCheck, keepRunning, "%s keeps requests for %s, and a change of %s ago is in no snapshot", topic.Name, span(retention), span(saved.Unsaved()))
		default:
			e.pass(retentionCheck, "%s keeps requests for %s; with snapshots every %s, that allows an outage of %s",
				topic.Name, span(retention), span(interval), span(max(0, retention-2*interval)))
		}
	}
	return nil
}

func (e *exam) noteNoRetention(topic requestTopic) {
	if topic.config[retentionMs] == "" {
		e.skip(retentionCheck, "%s does not tell its retention; it should be at least four times BRIDGE_SNAPSHOT_EVERY", topic.Name)
	} else {
		e.pass(retentionCheck, "%s has no time limit on its requests", topic.Name)
	}
}

func span(d time.Duration) string {
	const day = 24 * time.Hour
	if d >= 2*day {
		return strconv.FormatInt(int64(d/day), 10) + " days"
	}
	return d.Round(time.Second).String()
}
