package e2e

import (
	"net"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func devVars(t *testing.T) kit.Vars {
	return kit.Vars{"BRIDGE_KAFKA_BROKERS": kit.FreeAddr(t), "BRIDGE_REDIS_URL": "redis://" + kit.FreeAddr(t)}
}

// printed returns the command with the given text in it, out of those that dev offers to paste.
func printed(dev *kit.Process, text string) string { return strings.TrimSpace(dev.AwaitLog(text)) }

func takenAddr(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

func TestDevDeliversTheKcatExampleThatItPrints(t *testing.T) {
	kcat, vars := kit.Program(t, "kcat"), devVars(t)
	dev := kit.SpawnDev(t, vars)
	dev.AwaitReady()
	dev.AwaitLog("nothing is kept")
	dev.AwaitLog("Console", dev.URL)

	if got := kit.Run(t, nil, "", "sh", "-ec", printed(dev, "| kcat")); got.ExitCode != 0 {
		t.Fatalf("the example failed: %+v", got)
	}
	dev.AwaitLog("INFO", "delivered", "greetings")
	got := kit.Run(t, nil, "", kcat, "-C", "-b", vars["BRIDGE_KAFKA_BROKERS"], "-t", "greetings", "-e", "-q", "-f", "%s %h")
	if !strings.HasPrefix(got.Stdout, "hello delayed-id=") || !strings.Contains(got.Stdout, "delayed-source=delay-requests/") {
		t.Errorf("kcat read %+v", got)
	}
	dev.Stop()
	if complaints := append(dev.Log.Lines("WARN"), dev.Log.Lines("ERROR")...); len(complaints) > 0 {
		t.Errorf("a first try shows %q", complaints)
	}
}

func TestDevMovesItsRedisOffATakenPortAndSaysWhere(t *testing.T) {
	vars, taken := devVars(t), takenAddr(t)
	vars["BRIDGE_REDIS_URL"] = "redis://" + taken
	dev := kit.SpawnDev(t, vars)
	dev.AwaitReady()

	export := printed(dev, "export BRIDGE_")
	if strings.Contains(export, taken) {
		t.Fatalf("it offers the taken port: %s", export)
	}
	if got := kit.Run(t, nil, "", "sh", "-ec", export+"; "+printed(dev, "send --target")); got.ExitCode != 0 {
		t.Fatalf("the example failed: %+v", got)
	}
	dev.AwaitLog("INFO", "delivered", "greetings")
	dev.Stop()
}

func TestDevNamesTheSettingWhenItCannotListen(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ variable, addr, reason string }{
		{"BRIDGE_KAFKA_BROKERS", takenAddr(t), "the port is taken"},
		{"BRIDGE_KAFKA_BROKERS", "0.0.0.0:0", "not a loopback address"},
		{"BRIDGE_HTTP_ADDR", takenAddr(t), "address already in use"},
	} {
		vars := devVars(t)
		vars[c.variable] = c.addr
		dev := kit.SpawnDev(t, vars)
		if code := dev.ExitCode(); code != 2 || len(dev.Log.Lines(c.variable, c.reason)) == 0 {
			t.Errorf("%s=%s: exited with status %d, want 2 and %q", c.variable, c.addr, code, c.reason)
		}
	}
}
