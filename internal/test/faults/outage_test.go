package faults

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestAKafkaOutageLongerThanTheRetryTimeDeadLettersNothing(t *testing.T) {
	t.Parallel()
	// With no guard, delivery keeps trying all through the outage.
	r := newRig(t, kit.WithVars(kit.Vars{"BRIDGE_RETRY_FOR": "1s", "BRIDGE_CANCEL_GUARD": "0"}))
	target := r.Collect(r.Target)
	proxy, throughProxy := r.kafkaProxy()
	bridge := r.start(throughProxy)
	r.startLoops(target, runningLoops)

	proxy.Refuse()
	bridge.AwaitMetric(kit.Exactly(float64(len(runningLoops))), "delaybridge_retrying")
	r.schedule(dueDuringLoss, "delay-for", "0")
	sleepUntil(time.Now().Add(4 * time.Second))
	kit.Eventually(t, "readiness to fail", func() bool { return !bridge.Ready() })
	proxy.Heal()

	r.endLoops(target, runningLoops)
	all := target.All()
	r.wantOnly(all, slices.Concat(runningLoops, dueDuringLoss))
	r.wantEveryRun(all, runningLoops)
	r.wantOnce(r.Collect(r.DeadLetters).All(), nil)
	bridge.AwaitReady()
}

// The guard counts only the time in which a bridge that could work made no progress.
func TestACancelSentDuringAnOutageLongerThanTheGuardWins(t *testing.T) {
	t.Parallel()
	const guard = 10 * time.Second
	for name, cutsKafka := range map[string]bool{"of Kafka": true, "of Redis": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, redis := newRigWithRedis(t, nil, kit.WithVars(kit.Vars{"BRIDGE_CANCEL_GUARD": guard.String(), "BRIDGE_SESSION_TIMEOUT": "1m"}))
			target := r.Collect(r.Target)
			kafkaProxy, throughProxy := r.kafkaProxy()
			redisProxy := kit.NewProxy(t, redis.Addr)
			bridge := r.start(throughProxy, kit.Vars{"BRIDGE_REDIS_URL": "redis://" + redisProxy.Addr})
			r.startLoops(target, slices.Concat(cancelledLoops, runningLoops))

			kafkaProxy.HoldReplies(kmsg.Fetch)
			cut := redisProxy
			if cutsKafka {
				cut = kafkaProxy.Proxies[0]
			}
			cut.Refuse()
			r.cancel(cancelledLoops)
			cancelledAt := time.Now()
			sleepUntil(cancelledAt.Add(guard + 2*timely))
			// Delivery is able to work again before intake is.
			cut.Heal()
			sleepUntil(time.Now().Add(2 * time.Second))
			kafkaProxy.Heal()

			r.endLoops(target, runningLoops)
			all := target.All()
			r.wantCancelledFrom(all, cancelledLoops, cancelledAt)
			r.wantEveryRun(all, runningLoops)
			r.wantMetric(bridge, 0, "delaybridge_redis_rollbacks_total")
		})
	}
}

func TestStalledDeliveryFailsReadinessAndRaisesTheOverdueAge(t *testing.T) {
	t.Parallel()
	stalls := map[string]kmsg.Key{"waiting for intake": kmsg.Fetch}
	if fullSize {
		stalls["waiting for acknowledgements"] = kmsg.Produce
	}
	for name, held := range stalls {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, kit.WithVars(kit.Vars{"BRIDGE_CANCEL_GUARD": "1h"}))
			target := r.Collect(r.Target)
			proxy, throughProxy := r.kafkaProxy()
			bridge := r.start(throughProxy)
			loop := []string{"loop"}
			r.startLoops(target, loop)

			proxy.HoldReplies(held)
			bridge.AwaitMetric(kit.Exactly(0), "delaybridge_ready")
			age := bridge.AwaitMetric(kit.AtLeast(3), "delaybridge_oldest_overdue_seconds")
			bridge.AwaitMetric(kit.AtLeast(age+1), "delaybridge_oldest_overdue_seconds")
			kit.Eventually(t, "readiness to fail", func() bool { return !bridge.Ready() })
			if status, _, err := bridge.Get("/healthz"); status != http.StatusOK {
				t.Errorf("/healthz answers %d, %v; a restart would not help", status, err)
			}

			proxy.Heal()
			r.awaitDueAfter(target, loop, time.Now())
			bridge.AwaitReady()
			bridge.AwaitMetric(func(age float64) bool { return age < 1 }, "delaybridge_oldest_overdue_seconds")
		})
	}
}
