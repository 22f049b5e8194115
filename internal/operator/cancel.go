package operator

import (
	"context"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
)

// Cancel sends a cancel. The id need not be pending: its request may still be unread.
func (o *Operator) Cancel(ctx context.Context, id string) (Receipt, error) {
	to := o.byKey()
	if e := o.peek(ctx, id); e != nil {
		if slices.Contains(o.settings.ETF1Topics, e.RequestTopic) {
			// A compacted topic keeps the request until a tombstone follows it there.
			return o.publish(ctx, kafka.Message{Key: []byte(id)}, destination{e.RequestTopic, int32(e.Source.Partition)},
				delay.Request{Cancel: true, ID: id}, time.Now())
		}
		to = o.besideEntry(e)
	}
	message, err := delay.Message{ID: id, Key: []byte(id)}.Cancel()
	if err != nil {
		return Receipt{}, err
	}
	return o.send(ctx, message, to)
}
