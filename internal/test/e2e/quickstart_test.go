package e2e

import (
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestSendCancelAndWatchNeedNothingButDev(t *testing.T) {
	vars := devVars(t)
	bridge := func(args ...string) string {
		t.Helper()
		got := kit.Run(t, vars, "", kit.Binary(t), args...)
		if got.ExitCode != 0 {
			t.Fatalf("bridge %q: %+v", args, got)
		}
		return got.Stdout
	}
	early := kit.Spawn(t, vars, "watch", "greetings")
	early.AwaitLog("Waiting for Kafka")
	dev := kit.SpawnDev(t, vars)
	dev.AwaitReady()
	early.AwaitLog("does not exist yet")

	bridge("send", "--target", "greetings", "--id", "later", "--for", "1h", "--value", "never")
	dev.AwaitMetric(kit.Exactly(1), "delaybridge_pending")
	bridge("cancel", "later")
	dev.AwaitMetric(kit.Exactly(0), "delaybridge_pending")
	bridge("send", "--target", "greetings", "--for", "100ms", "--value", "hello")
	early.AwaitLog("value    hello")

	if late := bridge("watch", "greetings", "--count", "1"); !strings.Contains(late, "after its due time\n  key      null\n  value    hello\n") {
		t.Errorf("a watch that started after the delivery printed\n%s", late)
	}
}
