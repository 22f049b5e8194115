package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/snapshot"
)

// These bound what is read of each shard.
const (
	sampleEntries = 10_000
	sampleBytes   = 16 << 20
)

var errSampled = errors.New("the sample is full")

// exposure is what one request topic could not bring back.
type exposure struct {
	tags      []entry.TopicTag
	starts    []int64
	retention time.Duration // or 0

	gone, outlasting tally
}

type tally struct {
	count   int
	example string
}

func (t *tally) add(id string) { t.count, t.example = t.count+1, id }

func (t tally) String() string { return fmt.Sprintf("%d, such as %.256q", t.count, t.example) }

// checkSchedules judges each topic by its own schedules, for a deployment that has only their requests to rebuild from.
func (e *exam) checkSchedules(ctx context.Context, topics []requestTopic) error {
	exposures, unread := make(map[string]*exposure), make(map[string]tally)
	for _, topic := range topics {
		starts, err := e.kafka.Offsets(ctx, topic.Topic, kafkaio.LogStart)
		if err != nil {
			return err
		}
		delete(topic.config, "delete.retention.ms") // it takes only cancels
		exposures[topic.Name] = &exposure{tags: entry.TagsOf(topic.Name, topic.ID), starts: starts, retention: snapshot.RetentionOf(topic.config)}
	}
	named, now := slices.Concat(e.settings.RequestTopics, e.settings.ETF1Topics), e.store.Now()
	scope, err := e.sample(ctx, func(s *entry.Entry) {
		if x := exposures[s.RequestTopic]; x != nil {
			x.add(s, now)
		} else if t := unread[s.RequestTopic]; !slices.Contains(named, s.RequestTopic) {
			t.add(s.ID)
			unread[s.RequestTopic] = t
		}
	})
	if err != nil {
		return err
	}

	const turnOn = "Turn the state topic on, whose snapshots keep them. "
	const renew = turnOn + "Or move each to its own due time, which writes a new request."
	for _, topic := range topics {
		x := exposures[topic.Name]
		if x.gone.count > 0 {
			e.warn(retentionCheck, renew, "no snapshots are taken, so losing Redis may lose the schedules whose requests %s no longer holds: %s%s", topic.Name, x.gone, scope)
		}
		switch {
		case x.outlasting.count > 0:
			e.warn(retentionCheck, turnOn+"Or keep requests for ever: "+alter(topic.Name, retentionMs+"=-1"),
				"no snapshots are taken and %s keeps requests for %s, so only Redis will have the schedules that last longer: %s%s", topic.Name, span(x.retention), x.outlasting, scope)
		case x.gone.count > 0:
		case x.retention == 0:
			e.noteNoRetention(topic)
		default:
			e.pass(retentionCheck, "%s keeps requests for %s, and none of its schedules lasts longer%s", topic.Name, span(x.retention), scope)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unread)) {
		e.warn(retentionCheck, renew, "no snapshots are taken and %s is no longer read, so losing Redis may lose its schedules: %s%s", name, unread[name], scope)
	}
	return nil
}

// sample passes schedules of every shard to visit, and returns words for a finding if those were not all.
func (e *exam) sample(ctx context.Context, visit func(*entry.Entry)) (scope string, err error) {
	visited, partial := 0, false
	for n := range entry.Shards {
		entries, bytes := 0, 0
		err := e.store.Scan(ctx, n, func(page []shard.Raw) error {
			for _, raw := range page {
				if entries >= sampleEntries || bytes >= sampleBytes {
					return errSampled
				}
				entries, bytes = entries+1, bytes+len(raw.Data)
				var s entry.Stored
				if s.DecodeOutline(raw.ID, raw.Data, raw.Route) == nil && s.Kind == entry.Schedule {
					visited++
					visit(&s.Entry)
				}
			}
			return nil
		})
		if errors.Is(err, errSampled) {
			partial = true
		} else if err != nil {
			return "", err
		}
	}
	if partial {
		scope = fmt.Sprintf(" (in a sample of %d schedules)", visited)
	}
	return scope, nil
}

func (x *exposure) add(s *entry.Entry, now time.Time) {
	expires := time.UnixMilli(s.Timestamp).Add(x.retention)
	switch p := int(s.Source.Partition); {
	case !slices.Contains(x.tags, s.Source.Topic) || p < len(x.starts) && s.Offset < x.starts[p]:
		x.gone.add(s.ID)
	case x.retention > 0 && (now.After(expires) || firesAfter(s, expires)):
		x.outlasting.add(s.ID)
	}
}

// firesAfter reports whether a schedule's last occurrence, if it has one, comes after t.
func firesAfter(s *entry.Entry, t time.Time) bool {
	switch {
	case s.FireAt() > t.UnixMilli():
		return true
	case s.Loop == nil:
		return false
	case s.Loop.Times == 0 && s.Loop.End.IsZero():
		return true // without counting a cron's matches until then
	}
	_, more := s.Loop.FirstAfter(delay.Occurrence{Due: time.UnixMilli(s.Due), Run: s.Run}, t)
	return more
}
