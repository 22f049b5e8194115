package faults

import (
	"maps"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestCommandsDoNotTakeAFormerRedisForTheDeploymentsOwn(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	former := maps.Clone(r.Vars)
	r.start().Stop()
	present := kit.StartRedis(t, kit.RedisOptions{}).URL()
	r.Vars["BRIDGE_REDIS_URL"] = present
	bridge := r.start()
	r.Produce(r.named("a", "delay-for", "1h"))
	r.AwaitCommitted()

	says := []string{"no member of the group", instanceID(t, bridge), present}
	r.wantCommand(former, "stats --check", 4, append(says, "other-redis")...)
	r.wantCommand(former, "doctor", 0, says...)
	r.wantCommand(former, "list", 1, says...)
	r.wantCommand(former, "cancel b", 0, append(says, "warning")...)

	// The group keeps a killed member for a while.
	bridge.Kill()
	r.wantCommand(r.Vars, "get a", 0, r.Target)
}
