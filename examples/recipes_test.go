//go:build examples

package examples_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// recipe returns the first shell block under a heading of the recipes.
func recipe(t *testing.T, heading string) string {
	page, err := os.ReadFile(filepath.Join(kit.Root(), "docs", "recipes.md"))
	if err != nil {
		t.Fatal(err)
	}
	found := regexp.MustCompile("(?s)\n## " + heading + "\n.*?```sh\n(.*?)```").FindSubmatch(page)
	if found == nil {
		t.Fatalf("there is no recipe %q", heading)
	}
	return string(found[1])
}

func TestTheShellRecipesWorkInDev(t *testing.T) {
	t.Parallel()
	vars := kit.Vars{"BRIDGE_KAFKA_BROKERS": kit.FreeAddr(t), "BRIDGE_REDIS_URL": "redis://" + kit.FreeAddr(t)}
	kit.SpawnDev(t, vars).AwaitReady()
	vars["PATH"] = filepath.Dir(kit.PlainBinary(t)) + ":" + os.Getenv("PATH")

	// Each check is repeated until it prints what is wanted.
	for _, c := range []struct{ heading, prints, check, want string }{
		{"Learn whether a cancel won", "The timeout never arrives", "bridge cancel payment:42 --wait 1m >&2; echo status $?", "status 3"},
		{"Send from an outbox", "cancelled", "bridge history reminder:42 | tail -n+2 | cut -c27-33; bridge get reminder:42; echo status $?", "ignored\ncancell\nstatus 3"},
		{"Throttle", "Sent", "bridge history digest:7 | tail -n+2 | cut -c27-33 | sort", "deliver\nignored\nignored"},
		{"Delete an account", "renewal:42", "bridge list --json --label user:42 | wc -l; bridge history renewal:42 | grep -c cancelled", "0\n1"},
		{"Keep crons in Git", "Added 2, changed 0 and removed 0", "sed 1d crons.jsonl | bridge apply - --label app:billing --prune >&2; bridge list --label app:billing --json | cut -d'\"' -f4", "weekly-report"},
		{"Load a file", "", "bridge list --target trials --json | cut -d'\"' -f4; bridge history trial:6 | grep -c not-pending", "trial:7\n1"},
	} {
		t.Run(c.heading, func(t *testing.T) {
			enter := "cd '" + t.TempDir() + "'\n"
			if got := kit.Run(t, vars, "", "bash", "-ec", enter+recipe(t, c.heading)); got.ExitCode != 0 || !strings.Contains(got.Stdout, c.prints) {
				t.Fatalf("got %+v", got)
			}
			kit.Retry(t, "the recipe's effect", func(context.Context) error {
				if got := kit.Run(t, vars, "", "bash", "-c", enter+c.check); strings.TrimSpace(got.Stdout) != c.want {
					return fmt.Errorf("got %+v", got)
				}
				return nil
			})
		})
	}
}
