package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/parse/etf1"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// maxUnread is the most requests that one action reads ahead of the bridge.
const maxUnread = 100_000

var errTooManyUnread = fmt.Errorf("over %d requests are unread", maxUnread)

// checkNothingUnread fails if Kafka holds a request for the schedule's id, or a cancel-all for one of its labels, that its
// shard has not stored. A move is a later request still, so it would bring back what that one cancels or replaces.
func (a *Admin) checkNothingUnread(ctx context.Context, e *entry.Entry, stored map[entry.Source]shard.Checkpoint) error {
	superseded, labels := false, e.EachLabel()
	err := a.readUnread(ctx, []shard.Status{{Checkpoints: stored}}, func(request delay.Request, _ unreadRequest) {
		superseded = superseded || request.ID == e.ID || request.CancelAll && slices.Contains(labels, request.Labels)
	})
	switch {
	case superseded:
		return refuse(CodeChanged, "a later request for %q or its label is in Kafka and has not been read yet; look at it again once it has", e.ID)
	case errors.Is(err, errTooManyUnread):
		return refuse(CodeUnavailable, "%v, and one of them may cancel %q; try again when intake has caught up", err, e.ID)
	}
	return err
}

// version is what orders a request among the others for its id or label.
type version struct {
	source            entry.Source
	offset, timestamp int64
	kind              entry.Kind
}

type unreadRequest struct {
	Place
	version
}

// unreadRequests are those that Redis lacks: by their ids, and the cancel-alls by their labels.
type unreadRequests struct {
	byID, byLabel map[string][]unreadRequest
	// rebuilding means that Redis may lack older ones too.
	rebuilding bool
	// err is why some requests were not looked at.
	err error
}

func (a *Admin) findUnread(ctx context.Context) *unreadRequests {
	shards, err := a.store.Status(ctx)
	found := &unreadRequests{make(map[string][]unreadRequest), make(map[string][]unreadRequest), shard.AnyRebuilding(shards), err}
	if err == nil {
		found.err = a.readUnread(ctx, shards, func(request delay.Request, r unreadRequest) {
			index, key := found.byID, strings.Clone(HomeKey(request))
			if request.CancelAll {
				index = found.byLabel
			}
			index[key] = append(index[key], r)
		})
	}
	return found
}

// latestSchedule returns nil if the id has none.
func (u *unreadRequests) latestSchedule(id string) (latest *unreadRequest) {
	for _, r := range u.byID[id] {
		if r.kind == entry.Schedule && (latest == nil || r.timestamp >= latest.timestamp) {
			latest = &r
		}
	}
	return latest
}

// readUnread passes on each cancel-all, and each request with an id, that one of the shards has yet
// to store. It leaves out those that will be refused, since they change no schedule.
func (a *Admin) readUnread(ctx context.Context, shards []shard.Status, yield func(delay.Request, unreadRequest)) error {
	if err := a.unreadReads.enter(ctx); err != nil {
		return err
	}
	defer a.unreadReads.leave()

	budget := int64(maxUnread)
	for _, name := range a.requestTopics() {
		log, err := a.readLog(ctx, name)
		if errors.Is(err, kafka.UnknownTopicOrPartition) {
			continue
		} else if err != nil {
			return err
		}
		for partition, end := range log.ends {
			from, at := end, Place{name, int32(partition), slices.Contains(a.settings.ETF1Topics, name)}
			for _, s := range shards {
				from = min(from, max(log.starts[partition], log.stored(s.Checkpoints, partition)))
			}
			if budget -= end - from; budget < 0 {
				return errTooManyUnread
			}
			source := entry.Source{Topic: entry.TagsOf(name, log.ID)[0], Partition: uint16(partition)}
			if _, err := a.kafka.ReadRange(ctx, log.Topic, at.Partition, from, end, func(r *kafkaio.Record) bool {
				if request := requestOf(r, at.ETF1); request.Cancel || request.CancelAll {
					yield(request, unreadRequest{at, version{source, r.Offset, r.Timestamp, entry.Cancel}})
				} else if request.ID != "" {
					yield(request, unreadRequest{at, version{source, r.Offset, r.Timestamp, entry.Schedule}})
				}
				return true
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

// requestOf returns the zero request for one that will be refused.
func requestOf(r *kafkaio.Record, isETF1 bool) (request delay.Request) {
	if isETF1 {
		request, _, _ = etf1.Parse(r.Key, r.Value, r.Headers, time.UnixMilli(r.Timestamp))
	} else {
		request, _ = delay.Parse(r.Headers, time.UnixMilli(r.Timestamp))
	}
	return request
}
