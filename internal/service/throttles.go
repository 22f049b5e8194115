package service

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/producer"
)

const throttleReportInterval = time.Second

func (svc *service) measureThrottles() {
	for _, kind := range kafkaio.ThrottleKinds {
		svc.metrics.WatchThrottle(string(kind), func() time.Duration { return svc.kafka.Throttle(kind).Total })
	}
}

// reportThrottles puts this instance's throttles in Redis, where stats can see them from any process.
func (svc *service) reportThrottles(ctx context.Context) error {
	for last := time.Now(); backoff.Sleep(ctx, throttleReportInterval); {
		now := time.Now()
		for _, kind := range kafkaio.ThrottleKinds {
			if svc.kafka.Throttle(kind).Until.After(last) {
				svc.log.Sampled.Warn("Kafka is throttling the bridge; raise the quota of its user or of the client id delaybridge", zap.String("kind", string(kind)))
				_ = svc.store.NoteThrottled(ctx, string(kind)) // intake reports a Redis that is down or full
			}
		}
		last = now
	}
	return nil
}

// excuseThrottle returns nil if all that is wrong is that delivery waits for partitions
// that a quota slows, on whichever instance. Taking this one out of service would not help.
func (svc *service) excuseThrottle(problem error) error {
	if !errors.Is(problem, producer.ErrHeld) {
		return problem
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if kinds, err := svc.store.Throttled(ctx); err != nil || len(kinds) == 0 {
		return problem
	}
	if statuses, err := svc.store.Status(ctx); err != nil || shard.BehindUnthrottled(statuses) {
		return problem
	}
	return nil
}
