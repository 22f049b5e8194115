package faults

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func (r *rig) awaitState(state string, says ...string) {
	r.t.Helper()
	var got kit.Outcome
	kit.Eventually(r.t, "the state "+state, func() bool {
		got = r.command(nil, "stats", "--json")
		return strings.Contains(got.Stdout, `"state":"`+state+`"`)
	})
	r.wantOutput(got, 0, says...)
}

// wantUnharmed checks that a throttle passed for no kind of failure.
func (r *rig) wantUnharmed(bridge *kit.Process) {
	r.t.Helper()
	if status, reason, err := bridge.Get("/readyz"); status != http.StatusOK {
		r.t.Errorf("/readyz says %d %s %v", status, reason, err)
	}
	r.wantMetric(bridge, 0, "delaybridge_fetch_errors_total")
	for _, complaint := range []string{"BRIDGE_CANCEL_GUARD", "not answering", "cannot commit", "cannot read"} {
		r.wantNone("complaints", bridge.Log.Lines(complaint))
	}
}

func TestAThrottledFetchIsNotSilence(t *testing.T) {
	t.Parallel()
	r := newRig(t, kit.WithVars(kit.Vars{"BRIDGE_CANCEL_GUARD": "4s"}))
	target := r.Collect(r.Target)
	// The other instance delivers half of the loops, and knows of the throttle only through Redis.
	proxy, throughProxy := r.kafkaProxy()
	throttled, other := r.Spawn(throughProxy), r.Spawn()
	r.awaitShared(throttled, other)
	r.startLoops(target, cancelledLoops)

	// The pause outlasts a fetch's timeout, the guard, and the wait that fails readiness. Kafka sends no records with it.
	const pause = 8 * time.Second
	proxy.Rewrite(kmsg.Fetch, func(reply kmsg.Response) {
		res := reply.(*kmsg.FetchResponse)
		res.ThrottleMillis, res.Topics = int32(pause.Milliseconds()), nil
	})
	throttled.AwaitMetric(kit.AtLeast(1), "delaybridge_throttled_seconds_total", "kind", "fetch")
	r.cancel(cancelledLoops)
	cancelledAt := time.Now()
	throttled.AwaitMetric(kit.AtLeast(1.5*pause.Seconds()), "delaybridge_throttled_seconds_total", "kind", "fetch")
	proxy.Rewrite(kmsg.Fetch, nil)
	r.wantUnharmed(throttled)
	r.wantUnharmed(other)
	r.awaitState("throttled", `"throttled":["fetch"]`, "consumer_byte_rate")

	r.awaitFinished(time.Now())
	r.wantCancelledFrom(target.All(), cancelledLoops, cancelledAt)
	r.wantUnharmed(throttled)
	r.awaitState("delivering")
}

func TestAThrottleDoesNotHideAPartitionThatHasStalled(t *testing.T) {
	t.Parallel()
	r := newRig(t, neverGivesUp)
	proxy, throughProxy := r.kafkaProxy()
	bridge := r.start(throughProxy)
	proxy.Rewrite(kmsg.Heartbeat, func(reply kmsg.Response) { reply.(*kmsg.HeartbeatResponse).ThrottleMillis = 100 })
	r.awaitState("throttled", `"throttled":["request"]`, "request_percentage")

	proxy.HoldReplies(kmsg.Fetch)
	r.awaitState("waiting-for-intake", `"throttled":["request"]`)
	kit.Eventually(t, "readiness to fail", func() bool { return !bridge.Ready() })
}
