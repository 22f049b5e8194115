//go:build faults

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// A patch replaces the one occurrence of a text in a file of the checkout.
type patch struct{ file, old, new string }

// buildPatched builds the bridge through an overlay, which leaves the checkout as it is.
func buildPatched(t *testing.T, patches ...patch) string {
	t.Helper()
	replacements := make(map[string]string)
	for _, p := range patches {
		path := filepath.Join(kit.Root(), p.file)
		source, err := os.ReadFile(path)
		if found := strings.Count(string(source), p.old); found != 1 {
			t.Fatalf("%s holds %q %d times, not once: %v", p.file, p.old, found, err)
		}
		replacements[path] = kit.WriteFile(t, []byte(strings.Replace(string(source), p.old, p.new, 1)))
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replacements})
	if err != nil {
		t.Fatal(err)
	}
	program := filepath.Join(t.TempDir(), "bridge")
	// With a cold cache on a busy machine, this takes longer than kit.Run would wait.
	build := exec.CommandContext(t.Context(), "go", "build", "-C", kit.Root(), "-buildvcs=false", "-overlay", kit.WriteFile(t, overlay), "-o", program, "./cmd/bridge")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build the patched bridge: %v\n%s", err, output)
	}
	return program
}

// The parser is made to accept any header, as a later one will accept some. The case without the
// check shows that it is the check that keeps the request refused.
func TestARequestThatTheLastReleaseRefusedStaysRefusedByAWiderGrammar(t *testing.T) {
	t.Parallel()
	wider := patch{"delay/parse.go", "if unknown >= 0 {", "if unknown >= 0 && false {"}
	unchecked := patch{"consumer/translate.go", "err = checkGrammar1(record.Headers)", "_ = checkGrammar1"}
	for name, c := range map[string]struct {
		patches []patch
		revived int64
	}{
		"with the check":    {[]patch{wider}, 0},
		"without the check": {[]patch{wider, unchecked}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			program, redis := buildPatched(t, c.patches...), kit.StartRedis(t, kit.RedisOptions{})
			env, old := onLastRelease(t, kit.WithRedis(redis.URL()))
			env.Produce(env.Request("refused", "delay-for", "1h", "delay-expire-after", "1m"))
			awaitPending(t, env, 1)
			old.Stop()

			env.SpawnProgram(program).AwaitReady()
			env.Produce(env.Request("accepted", "delay-for", "1h", "delay-expire-after", "1m"))
			awaitPending(t, env, 2)
			awaitMarks(t, env)
			redis.Do("flushall")
			env.Produce(env.Cancel("nothing"))
			awaitPending(t, env, 2+c.revived)
			expectValues(t, env.Collect(env.DeadLetters).All(), "refused")
		})
	}
}
