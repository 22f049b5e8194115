//go:build faults

package e2e

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func theStateTopicIsOffUntilItIsGranted(t *testing.T, kafka secureKafka) {
	env := kafka.newEnv(t)
	grantLeast(t, env)
	advice := "Create, DescribeConfigs, Read and Write on the topic " + env.Requests + ".state"
	bridge := env.Spawn(kafka.viaSASL(t, "plain", password))
	bridge.AwaitLog("the state topic is off", advice)
	env.Produce(env.Request("delivered", "delay-for", "0"))
	expectValues(t, finalRecords(t, env, env.Target), "delivered")
	kit.Eventually(t, "stats to name the grant", func() bool {
		return strings.Contains(kit.Run(t, bridge.Vars, "", kit.Binary(t), "stats").Stdout, advice)
	})
	expectCommand(t, bridge, advice, "doctor")
	if got := kit.Run(t, bridge.Vars, "", kit.Binary(t), "targets", "pause", env.Target); got.ExitCode != 1 || !strings.Contains(got.Stderr, advice) {
		t.Errorf("a pause that nothing could keep gave %+v", got)
	}

	grant(t, env, kadm.NewACLs().Topics(env.Requests+".state").Operations(kadm.OpCreate, kadm.OpDescribeConfigs, kadm.OpRead, kadm.OpWrite))
	bridge.AwaitLog("the state topic is on")
	if warnings := bridge.Log.Lines(`"level":"warn"`, "state topic"); len(warnings) != 1 {
		t.Errorf("got the warnings %q, want one", warnings)
	}
}
