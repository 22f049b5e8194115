package faults

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// The requests of a history, by what becomes of them.
var (
	finishedNamed   = family("finished-named", 64)
	finishedUnnamed = family("finished-unnamed", 64)
	finishedLoops   = family("finished-loop", 16)
	runningLoops    = family("running-loop", 32)
	cancelledLoops  = family("cancelled-loop", 32)
	cancelled       = family("cancelled", 64)
	replaced        = family("replaced", 64) // by a request that is delivered at once
	postponed       = family("postponed", 32)
	keptFromBefore  = family("kept-from-before", 64)
	keptFromAfter   = family("kept-from-after", 64)
	putBackBefore   = family("put-back-before", 32) // in the copy, and delivered after it
	putBackAtLoss   = family("put-back-at-loss", 32)
	dueDuringLoss   = family("due-during-loss", 64)
)

const historyJitter = 400 * time.Millisecond

// history is traffic of every kind around a loss of Redis, in three acts: before the copy that
// Redis goes back to, between the copy and the loss, and after the loss.
type history struct {
	*rig
	target                  *kit.Collector
	firstLate, secondLate   string // targets that are created late
	cancelledAt, finishedBy time.Time
}

func newHistory(r *rig) *history {
	return &history{rig: r, target: r.Collect(r.Target), firstLate: r.Topic("first-late"), secondLate: r.Topic("second-late")}
}

func (h *history) beforeCopy(bridge *kit.Process) {
	h.t.Helper()
	jitter := historyJitter.String()
	loop := []string{"delay-every", "500ms", "delay-jitter", jitter, "delay-missed", "all"}
	h.schedule(putBackBefore, "delay-for", "0", "delay-target", h.firstLate)
	h.schedule(slices.Concat(cancelled, replaced, keptFromBefore), "delay-for", "1h")
	h.schedule(slices.Concat(runningLoops, cancelledLoops, postponed), loop...)
	h.schedule(finishedLoops, append(loop, "delay-times", "4")...)
	h.schedule(finishedNamed, "delay-for", "2s", "delay-jitter", jitter)
	h.spread(finishedUnnamed, 0, func(value string) *kgo.Record { return h.Request(value, "delay-for", "2s", "delay-jitter", jitter) })
	h.Produce(h.Request("refused", "delay-for", "soon"))
	h.AwaitCommitted()
	bridge.AwaitMetric(kit.AtLeast(float64(len(putBackBefore))), "delaybridge_retrying")
}

func (h *history) beforeLoss(bridge *kit.Process) {
	h.t.Helper()
	lastOneShot := time.Now().Add(2 * time.Second)
	h.CreateTopic(h.firstLate, 1, nil)
	h.replace(replaced, "delay-for", "0")
	h.replace(postponed, "delay-for", "1h")
	h.cancel(slices.Concat(cancelled, cancelledLoops))
	h.cancelledAt = time.Now()
	h.schedule(keptFromAfter, "delay-for", "1h")
	h.finishedBy = h.awaitFinished(lastOneShot.Add(historyJitter)).Add(-historyJitter)

	h.schedule(putBackAtLoss, "delay-for", "0", "delay-target", h.secondLate)
	h.schedule(dueDuringLoss, "delay-for", "3s", "delay-jitter", historyJitter.String())
	h.AwaitCommitted()
	bridge.AwaitMetric(kit.AtLeast(float64(len(putBackAtLoss))), "delaybridge_retrying")
}

// afterLoss ends the history once the bridges have rebuilt, and checks all of it.
func (h *history) afterLoss(bridges ...*kit.Process) {
	h.t.Helper()
	lostAt := time.Now()
	for _, bridge := range bridges {
		bridge.AwaitLog("Redis has lost data")
		bridge.AwaitLog("rebuild finished")
		bridge.AwaitMetric(kit.AtLeast(1), "delaybridge_redis_rollbacks_total")
	}
	h.CreateTopic(h.secondLate, 1, nil)
	h.awaitDueAfter(h.target, runningLoops, lostAt)
	h.cancel(runningLoops)
	h.awaitFinished(lostAt.Add(3*time.Second + historyJitter))

	// Whatever was revived or lost among the schedules that are an hour away shows in the count.
	kept := slices.Concat(keptFromBefore, keptFromAfter, postponed)
	h.wantMetric(bridges[0], len(kept), "delaybridge_pending")
	h.cancel(kept)
	h.AwaitCommitted()
	h.wantMetric(bridges[0], 0, "delaybridge_pending")

	all := h.target.All()
	stopped := slices.Concat(cancelledLoops, postponed)
	h.wantCancelledFrom(all, stopped, h.cancelledAt)
	h.wantNoRepeatsBy(all, h.finishedBy)
	h.wantEveryRun(all, slices.Concat(runningLoops, finishedLoops))
	all = slices.DeleteFunc(slices.Clone(all), func(d kit.Delivery) bool { return slices.Contains(stopped, string(d.Value)) })
	h.wantOnly(all, slices.Concat(finishedNamed, finishedUnnamed, finishedLoops, runningLoops, replaced, dueDuringLoss))
	h.wantOnce(h.Collect(h.firstLate).All(), putBackBefore)
	h.wantOnce(h.Collect(h.secondLate).All(), putBackAtLoss)
	if letters := h.Collect(h.DeadLetters).All(); len(letters) != 1 {
		h.t.Errorf("the dead letters are %q, want the refused request once", kit.Values(letters))
	}
	for _, bridge := range bridges {
		h.wantMetric(bridge, 0, "delaybridge_rebuilding")
	}
}
