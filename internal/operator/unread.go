package operator

import (
	"context"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/broker"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/etf1"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// maxUnread is the most requests that one action reads ahead of the bridge.
const maxUnread = 100_000

// checkNothingUnread fails if Kafka holds a request for id that its shard has not stored. A move is a
// later request still, so it would bring back what that one cancels or replaces.
func (o *Operator) checkNothingUnread(ctx context.Context, id string, stored map[entry.Source]shard.Checkpoint) error {
	if err := o.kafkaReads.enter(ctx); err != nil {
		return err
	}
	defer o.kafkaReads.leave()

	budget := int64(maxUnread)
	for _, name := range o.requestTopics() {
		log, err := o.readLog(ctx, name)
		if err != nil {
			return err
		}
		isETF1 := slices.Contains(o.settings.ETF1Topics, name)
		for partition, end := range log.ends {
			from := max(log.starts[partition], stored[log.source(partition)].Offset)
			if budget -= max(end-from, 0); budget < 0 {
				return refuse(CodeUnavailable, "over %d requests are unread, and one of them may cancel %q; try again when intake has caught up", maxUnread, id)
			}
			superseded := false
			if _, err := o.kafka.ReadRange(ctx, log.Topic, int32(partition), from, end, func(r *broker.Record) bool {
				superseded = idOf(r, isETF1) == id
				return !superseded
			}); err != nil {
				return err
			}
			if superseded {
				return refuse(CodeChanged, "a later request for %q is in Kafka and has not been read yet; look at it again once it has", id)
			}
		}
	}
	return nil
}

// idOf returns "" for a request that will be refused, since that changes no schedule.
func idOf(r *broker.Record, isETF1 bool) string {
	if isETF1 {
		request, _, _ := etf1.Parse(r.Key, r.Value, r.Headers, time.UnixMilli(r.Timestamp))
		return request.ID
	}
	request, _ := delay.Parse(r.Headers, time.UnixMilli(r.Timestamp))
	return request.ID
}
