package faults

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// steer runs `bridge targets`, and gives the instances their second, and a busy machine another.
func (r *rig) steer(args ...string) {
	r.t.Helper()
	r.bridgeSays("", "targets "+strings.Join(args, " "), 0)
	time.Sleep(2 * time.Second)
}

func awaitOnPolicy(bridge *kit.Process, count int) {
	bridge.AwaitMetric(kit.Exactly(float64(count)), "delaybridge_waiting_on_policy")
}

func TestAPauseOutlivesARestartAndTheLossOfRedis(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil)
	paused, ids, others := r.CreateTopic(r.Topic("paused"), 1, nil), family("{line}", 40), family("other", 64)
	bridge, target, held := r.start(), r.Collect(r.Target), r.Collect(paused)
	r.steer("pause", paused)
	for _, id := range ids {
		r.Produce(r.named(id, "delay-target", paused, "delay-for", "0"))
	}
	r.Produce(r.named("loop", "delay-target", paused, "delay-every", "100ms", "delay-times", "5"))
	r.schedule(others, "delay-for", "2s")
	target.Await(len(others))
	finished := r.awaitMarked(time.Now())

	awaitOnPolicy(bridge, len(ids)+1)
	if r.wantMetric(bridge, 0, "delaybridge_oldest_overdue_seconds"); !bridge.Ready() {
		t.Error("a pause fails readiness")
	}
	bridge.Kill()
	redis.Do("FLUSHALL")
	r.Produce(r.Cancel(ids[7]))
	bridge = r.start()
	awaitOnPolicy(bridge, len(ids))
	r.wantNone("delivered in the pause", kit.Values(held.All()))

	// The resume comes first, but the cancel was sent before it.
	bridge.Stop()
	r.Produce(r.Cancel(ids[8]))
	time.Sleep(timely)
	r.steer("resume", paused)
	awaitPending(r.start(), 0)
	got := slices.DeleteFunc(kit.Values(held.All()), func(value string) bool { return value == "loop" })
	if want := slices.Delete(ids, 7, 9); !slices.Equal(got, want) || len(held.All()) != len(want)+5 {
		t.Errorf("after the pause came %q", kit.Values(held.All()))
	}
	r.wantNoRepeatsBy(target.All(), finished)
}

func TestALimitHoldsOverTwoInstances(t *testing.T) {
	t.Parallel()
	const rate = 50
	r := newRig(t)
	bridges, target := []*kit.Process{r.start(), r.start()}, r.Collect(r.Target)
	r.awaitShared(bridges...)
	r.steer("limit", r.Target, "50/s")
	ids := slices.Concat(family("spread", 150), family("{one}", 150))
	r.schedule(ids, "delay-for", "0")
	target.Await(4 * rate)
	r.steer("limit", r.Target, "none")
	awaitPending(bridges[0], 0)

	deliveries := slices.Clone(target.All())
	r.wantOnce(deliveries, ids)
	slices.SortFunc(deliveries, func(a, b kit.Delivery) int { return a.Timestamp.Compare(b.Timestamp) })
	for i, d := range deliveries[:4*rate] {
		if i >= rate*6/5 && d.Timestamp.Sub(deliveries[i-rate*6/5].Timestamp) < time.Second {
			t.Fatalf("delivery %d is over the limit", i)
		}
	}
}

func TestWhatExpiresInAPauseBecomesALetterThatSaysWhatIsKnown(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	bridge, target, letters := r.start(), r.Collect(r.Target), r.Collect(r.DeadLetters)
	r.steer("pause", r.Target)
	wantLetter := func(value, says string) kit.Delivery {
		t.Helper()
		letter := letters.AwaitValue(value)
		if letter.Header("delayed-error-code") != "expired" || !strings.Contains(letter.Header("delayed-error"), says) {
			t.Errorf("the letter of %s has %v", value, letter.Headers)
		}
		return letter
	}
	r.Produce(r.named("{a}kept", "delay-for", "0"), r.named("{a}brief", "delay-for", "10ms", "delay-expire-after", "500ms"),
		r.named("{a}patient", "delay-for", "20ms", "delay-expire-after", "1h"),
		r.named("{a}loop", "delay-every", "1h", "delay-until", kit.Millis(time.Now().Add(-90*time.Minute)), "delay-missed", "all", "delay-expire-after", "1s"))
	wantLetter("{a}brief", "could not go")
	wantLetter("{a}loop", "could not go")

	for _, end := range []struct {
		id, says string
		stop     func()
	}{{"stopped", "could not go", bridge.Stop}, {"killed", "a fault hides whether it had gone", bridge.Kill}} {
		end.stop()
		r.Produce(r.named(end.id, "delay-for", "0", "delay-expire-after", "1ms"))
		bridge.Start()
		wantLetter(end.id, end.says)
		awaitPending(bridge, 3) // or the kill could repeat the letter
	}

	r.steer("resume", r.Target)
	awaitPending(bridge, 1)
	if got := kit.Values(target.All()); !slices.Equal(got, []string{"{a}kept", "{a}patient"}) || len(letters.All()) != 4 {
		t.Errorf("delivered %q, with the letters %q", got, kit.Values(letters.All()))
	}
	r.bridgeSays("", "get --json {a}loop", 0, `"run":3`, `"expire_after":"1s"`)
}

func TestOverdueLoopsCatchUpInOrderAndMarkTheirLastRun(t *testing.T) {
	t.Parallel()
	r, runs := newRig(t), sized(300, 9000)
	loops, start := family("{key}", 20), time.Now().Add(-time.Hour)
	var requests []*kgo.Record
	for i, id := range loops {
		due := kit.Millis(start.Add(time.Duration(i) * 7 * time.Millisecond))
		requests = append(requests, r.named(id, "delay-every", "100ms", "delay-until", due, "delay-times", strconv.Itoa(runs)))
	}
	r.Produce(append(requests, r.named("{key}once", "delay-until", kit.Millis(start.Add(10*time.Second))))...)
	bridge, target := r.start(), r.Collect(r.Target)
	target.Await(len(loops)*runs + 1)
	awaitPending(bridge, 0)

	deliveries := target.All()
	r.wantOnce(deliveries, append(loops, "{key}once"))
	r.wantEveryRun(deliveries, loops)
	if !slices.IsSortedFunc(deliveries, func(a, b kit.Delivery) int { return a.Due().Compare(b.Due()) }) {
		t.Error("the occurrences are out of order")
	}
	r.wantNone("wrong about being last", valuesWhere(deliveries, func(d kit.Delivery) bool {
		return (d.Header("delayed-last") == "true") != (d.Run() == runs) || d.Header("delayed-fire") != ""
	}))
}

func TestJitterShowsInDelayedFire(t *testing.T) {
	t.Parallel()
	r, ids := newRig(t), family("jittered", 20)
	r.schedule(ids, "delay-for", "0", "delay-jitter", "1s")
	r.start()
	moved := 0
	for _, d := range r.Collect(r.Target).Await(len(ids)) {
		if fire, err := strconv.ParseInt(d.Header("delayed-fire"), 10, 64); err == nil {
			if moved++; fire <= d.Due().UnixMilli() || fire > d.Due().UnixMilli()+1000 || d.Timestamp.UnixMilli() < fire {
				t.Errorf("due at %d, fired at %d, and written at %d", d.Due().UnixMilli(), fire, d.Timestamp.UnixMilli())
			}
		}
	}
	if moved < len(ids)/2 {
		t.Errorf("only %d have the header", moved)
	}
}

func TestAnImportBringsPausesBeforeTheirMessages(t *testing.T) {
	t.Parallel()
	old, r := newRig(t), newRig(t)
	old.start()
	bridge := r.start()
	old.bridgeSays("", "targets limit "+r.Target+" 30/m", 0, "limit 0.5/s")
	old.steer("pause", r.Target)
	old.Produce(old.named("held", "delay-target", r.Target, "delay-for", "0", "delay-expire-after", "1d"))
	file := old.export("1 schedule, and the pause or limit of 1 target")

	r.bridgeSays(file, "import -", 0, "1 schedule, and the pause or limit of 1 target")
	awaitOnPolicy(bridge, 1)
	r.bridgeSays("", "targets", 0, r.Target, "paused, limit 0.5/s")
	r.bridgeSays("", "get held", 0, "expire after  24h")
	r.steer("resume", r.Target)
	r.Collect(r.Target).AwaitValue("held")
	r.bridgeSays(file, "import -", 0, "Imported 0 schedules\n")
	r.bridgeSays("", "targets --json", 0, `"paused":false`)
}
