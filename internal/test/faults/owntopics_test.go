package faults

import (
	"slices"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestACommandWithoutTheGroupClaimsTheStateTopicForTheDeployment(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	bridge := r.start()
	bridge.AwaitLog(stateOn)
	bridge.Stop()

	r.DeleteTopic(r.stateTopic())
	delete(r.Vars, "BRIDGE_GROUP")
	r.wantCommand(r.Vars, "targets pause "+r.Target, 0, "paused")
	if groups := r.stateGroups(); !slices.Equal(groups, []string{r.Name}) {
		t.Errorf("the topic was claimed for %q", groups)
	}
}

func TestAnEventsTopicThatIsOnlyRememberedIsNoTarget(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	events := r.CreateTopic(r.Topic("named"), 1, nil)
	r.start(kit.Vars{"BRIDGE_EVENTS_TOPIC": events}).Stop()

	r.start()
	r.Produce(r.Request("refused", "delay-for", "0", "delay-target", events))
	kit.Eventually(t, "the request to go somewhere", func() bool { return r.EndOffsets(events)[0]+r.EndOffsets(r.DeadLetters)[0] > 0 })
	if letters := r.Collect(r.DeadLetters).All(); len(letters) != 1 || letters[0].Header("delayed-error-code") != "target-denied" {
		t.Errorf("the dead letters are %v", letters)
	}
}
