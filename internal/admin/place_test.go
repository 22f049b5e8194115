package admin_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestApplyAndReplayWarnOfACancelThatCannotFollowItsSchedule(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	second := env.CreateTopic(env.Topic("second"), 1, nil)
	env.Vars["BRIDGE_REQUEST_TOPICS"] = env.Requests + "," + second
	d := openDesk(t, env)
	schedule := d.Request("", "delay-id", "a", "delay-for", "1h", "delay-label", "app")
	schedule.Topic = second
	d.Produce(schedule)
	d.await("a")
	plan, err := d.PlanApply(d.ctx, strings.NewReader(`{"id": "b", "target": "t", "for": "1h"}`), "app", true, func(int64) {})
	if err != nil {
		t.Fatal(err)
	}
	d.bridge.Stop()

	op := newOperator(t, env, kit.Vars{"BRIDGE_REQUEST_TOPICS": env.Requests})
	op.Apply(d.ctx, &plan)
	if step, _ := json.Marshal(plan.Steps[1]); !strings.Contains(string(step), "not beside its schedule") {
		t.Errorf("apply gave %s", step)
	}
	letter := admin.LetterRef{Offset: writeLetter(env, "missing-header", "delay-action", "cancel")}
	results, err := op.Replay(d.ctx, admin.Replay{Letters: []admin.LetterRef{letter}, Headers: []admin.Header{set("delay-id", "a")}})
	if err != nil || results[0].Source == "" || !strings.Contains(results[0].Warning, "not beside its schedule") {
		t.Errorf("a replay gave %+v, %v", results, err)
	}
}
