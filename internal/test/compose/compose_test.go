//go:build compose

// Package compose_test tries the stack that scripts/test-compose.sh has started.
package compose_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func get(t *testing.T, portVariable, path string) string {
	t.Helper()
	status, body, err := (&kit.Bridge{URL: "http://127.0.0.1:" + os.Getenv(portVariable)}).Get(path)
	if status != http.StatusOK {
		t.Fatalf("%s answered %d %q, %v", path, status, body, err)
	}
	return body
}

func compose(t *testing.T, args ...string) string {
	t.Helper()
	got := kit.Run(t, nil, "", "docker", append([]string{"compose", "--file", filepath.Join(kit.Root(), "docker-compose.yml")}, args...)...)
	if got.ExitCode != 0 {
		t.Fatalf("docker compose %v: %s%s", args, got.Stdout, got.Stderr)
	}
	return got.Stdout
}

func TestTheConsoleNeedsNoToken(t *testing.T) {
	if page, stats := get(t, "STACK_HTTP_PORT", "/"), get(t, "STACK_HTTP_PORT", "/api/v1/stats"); !strings.Contains(page, "<title>delaybridge") || !strings.Contains(stats, `"pending"`) {
		t.Errorf("got %.100q and %.100q", page, stats)
	}
}

func TestTheCommandsWorkInTheContainer(t *testing.T) {
	env := kit.New(t)
	compose(t, "exec", "-T", "bridge", "/bridge", "send", "--target", env.Target, "--for", "1s", "--value", "hello")
	if got := compose(t, "exec", "-T", "bridge", "/bridge", "watch", env.Target, "--count", "1"); !strings.Contains(got, "hello") {
		t.Errorf("watch printed %q", got)
	}
}

func TestTheOtherContainerDeliversWhatAKilledOneHad(t *testing.T) {
	kit.Eventually(t, "both containers to share the work", func() bool {
		return strings.Contains(get(t, "STACK_HTTP_PORT", "/metrics"), "delaybridge_shards_owned 8")
	})
	env := kit.New(t)
	var requests []*kgo.Record
	var want []string
	for n := range 200 {
		id := fmt.Sprint(env.Name, "-", n)
		if requests = append(requests, env.Request(id, "delay-id", id, "delay-for", "8s")); n%2 == 0 {
			want = append(want, id)
		} else {
			requests = append(requests, env.Cancel(id))
		}
	}
	for _, request := range requests {
		request.Topic = "delay-requests"
	}
	env.Produce(requests...)
	compose(t, "kill", "bridge")

	target := env.Collect(env.Target)
	target.Await(len(want))
	kit.Eventually(t, "nothing to be pending", func() bool { return strings.Contains(get(t, "STACK_HTTP_PORT_2", "/metrics"), "delaybridge_pending 0") })
	if got := kit.Values(target.All()); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("delivered %q", got)
	}
	if metrics := get(t, "STACK_HTTP_PORT_2", "/metrics"); !strings.Contains(metrics, "delaybridge_shards_owned 16") {
		t.Error("the container that is left does not have all the shards")
	}
}
