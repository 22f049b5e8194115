package cli

import (
	"slices"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestDeadLettersAreListedAndReplayed(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	env.Spawn()
	env.Produce(env.Request("one", "delay-for", "30"), env.Request("two", "delay-for", "40"), env.Request("three", "delay-for", "0", "delay-colour", "red"))
	env.Collect(env.DeadLetters).Await(3)

	expectCommand(t, env.Vars, "dead-letters list --code bad-value", 0, "0/0", "0/1", "no unit")
	expectCommand(t, env.Vars, "dead-letters get 0/2", 0, "three", "delay-colour: red")
	expectCommand(t, env.Vars, "dead-letters get 0/3", exitNotFound)
	expectCommand(t, env.Vars, "dead-letters replay", exitUsage, "either name letters")
	expectCommand(t, env.Vars, "dead-letters replay 2", exitUsage, "PARTITION/OFFSET")
	expectCommand(t, env.Vars, "dead-letters replay --all --set delay-for=0", exitUsage, "3 letters", "--yes")
	expectCommand(t, env.Vars, "dead-letters replay --all --yes --set delay-for=0", exitFailure, "0/1 sent as", "0/2 not sent", "1 of 3")
	expectCommand(t, env.Vars, "dead-letters replay 0/2 --unset delay-colour --json", 0, `"source":`)

	target := env.Collect(env.Target)
	target.Await(3)
	if got := kit.Values(target.All()); !slices.Equal(got, []string{"one", "two", "three"}) {
		t.Errorf("got %v", got)
	}
}

func TestAReplayNamesEveryLetterThatHasAWarning(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	env.Spawn()
	for range 3 {
		env.Produce(env.Request("", "delay-id", "a", "delay-for", "30"))
	}
	env.Collect(env.DeadLetters).Await(3)
	expectCommand(t, env.Vars, "dead-letters replay --all --yes --set delay-for=1h", 0, "warning: 0/0", "warning: 0/1")
}
