//go:build faults

package e2e

import (
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestDevRebuildsFromItsSnapshots(t *testing.T) {
	vars := devVars(t)
	vars["BRIDGE_SNAPSHOT_EVERY"] = "2s"
	dev := kit.SpawnDev(t, vars)
	dev.AwaitReady()
	says := func(command, text string) bool {
		return strings.Contains(kit.Run(t, vars, "", kit.Binary(t), strings.Fields(command)...).Stdout, text)
	}
	env := kit.New(t, kit.WithKafka(vars["BRIDGE_KAFKA_BROKERS"]), kit.WithRedis(vars["BRIDGE_REDIS_URL"]), kit.WithoutTopics())
	env.Requests = "delay-requests"
	env.Produce(env.Request("next year", "delay-id", "renewal", "delay-for", "365d"))
	dev.AwaitMetric(kit.Exactly(1), "delaybridge_pending")
	kit.Eventually(t, "the snapshots", func() bool {
		return says("stats --json", `"oldest_unsaved_ms":0`) && says("doctor", "every shard has a snapshot")
	})

	env.DeleteRecords(env.Requests, 0, 1)
	if err := env.Redis().FlushAll(t.Context()).Err(); err != nil {
		t.Fatal(err)
	}
	dev.AwaitLog("rebuild finished")
	if errors := dev.Log.Lines("ERROR"); !says("get renewal", "next year") || len(errors) > 0 {
		t.Errorf("the schedule is not back, or the log has errors: %q", errors)
	}
}
