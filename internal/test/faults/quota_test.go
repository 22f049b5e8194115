//go:build faults

package faults

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// setQuota limits the client id delaybridge. A value of 0 lifts the limit.
func (r *rig) setQuota(key string, value float64) {
	r.t.Helper()
	kit.Retry(r.t, "the quota to be set", func(ctx context.Context) error {
		altered, err := r.Admin.AlterClientQuotas(ctx, []kadm.AlterClientQuotaEntry{{
			Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: new("delaybridge")}},
			Ops:    []kadm.AlterClientQuotaOp{{Key: key, Value: value, Remove: value == 0}},
		}})
		for _, result := range altered {
			err = errors.Join(err, result.Err)
		}
		return err
	})
}

// The cases take turns, since a quota holds for the whole broker.
func TestQuotasOnReadingSlowIntakeAndHarmNothing(t *testing.T) {
	cluster := kit.StartKafka(t, kit.KafkaOptions{})
	for quota, c := range map[string]struct {
		value float64
		kind  string
	}{"consumer_byte_rate": {100 << 10, "fetch"}, "request_percentage": {0.01, "request"}} {
		t.Run(quota, func(t *testing.T) {
			r := newRig(t, kit.WithKafka(cluster.Brokers()), kit.WithVars(kit.Vars{"BRIDGE_CANCEL_GUARD": "4s"}))
			target := r.Collect(r.Target)
			bridge := r.start()
			r.startLoops(target, cancelledLoops)
			r.setQuota(quota, c.value)

			r.spread(family("filler", 3000), 0, func(id string) *kgo.Record {
				return r.Request(strings.Repeat("x", 1000), "delay-id", id, "delay-for", "1h")
			})
			r.cancel(cancelledLoops)
			cancelledAt := time.Now()
			bridge.AwaitMetric(kit.AtLeast(15), "delaybridge_throttled_seconds_total", "kind", c.kind)
			r.awaitState("throttled", quota)
			r.wantUnharmed(bridge)

			// A byte rate lets the backlog through in the end. A share of time this small need not.
			if c.kind == "fetch" {
				r.AwaitCommitted()
			}
			r.setQuota(quota, 0)
			r.awaitFinished(time.Now())
			r.wantCancelledFrom(target.All(), cancelledLoops, cancelledAt)
			r.wantUnharmed(bridge)
			r.wantMetric(bridge, 1, "delaybridge_generations_total")
		})
	}
}

func TestAQuotaOnWritingSlowsDeliveryAndHarmsNothing(t *testing.T) {
	cluster := kit.StartKafka(t, kit.KafkaOptions{})
	for _, c := range []struct{ rate, count int }{{100 << 10, 10_000}, {1 << 20, 60_000}} {
		t.Run(strconv.Itoa(c.rate), func(t *testing.T) {
			r := newRig(t, kit.WithKafka(cluster.Brokers()))
			r.setQuota("producer_byte_rate", float64(c.rate))
			target, values := r.Collect(r.Target), family(strings.Repeat("x", 1000), c.count)
			requests := make([]*kgo.Record, len(values))
			for i, value := range values {
				requests[i] = r.Request(value, "delay-for", "0")
			}
			r.Produce(requests...)
			bridge := r.start()
			r.awaitState("throttled", "producer_byte_rate")
			for count := 0; count < len(values); {
				count = len(target.Await(count + 1))
				r.wantUnharmed(bridge)
			}
			r.awaitFinished(time.Now())
			r.wantInOrder(target.All(), values)
			r.wantMetric(bridge, 0, "delaybridge_deliveries_total", "result", "retried")
			r.wantMetric(bridge, 1, "delaybridge_generations_total")
		})
	}
}
