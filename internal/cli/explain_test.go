package cli

import (
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func explainAt(t *testing.T, stdin string, args ...string) kit.Outcome {
	t.Helper()
	noServer := kit.Vars{"BRIDGE_KAFKA_BROKERS": kit.FreeAddr(t)}
	return kit.Run(t, noServer, stdin, kit.Binary(t), append([]string{"explain", "--at", "2024-03-09T05:00:00Z"}, args...)...)
}

func TestExplainListsDueTimes(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		`RUN  DUE                       DAY  WHEN
1    2024-03-10T07:00:00.000Z  Sun  in 1d2h
Jitter puts off each delivery by up to 1m.
For 1d, later schedules for "a" that also have delay-unique-for are ignored, as this one is if an earlier one's time is still running.
`: {"--for", "1 day, 2:00:00", "--jitter", "60s", "--id", "a", "--unique-for", "24h"},
		`RUN  DUE                            DAY  WHEN
1    2024-03-09T02:30:00.000-05:00  Sat  in 2h30m
2    2024-03-10T03:00:00.000-04:00  Sun  in 1d2h
The loop goes on until run 3.
`: {"--cron", "30 2 * * *", "--timezone", "America/New_York", "--times", "3", "--count", "2"},
		`RUN  DUE                       DAY  WHEN
1    2024-03-09T00:30:00.000Z  Sat  4h30m ago
6    2024-03-09T05:30:00.000Z  Sat  in 30m
What is already due is delivered at once.
`: {"--until", "2024-03-09T00:30Z", "--every", "1h", "--end", "2024-03-09T06:00Z"},
	} {
		if got := explainAt(t, "", args...); got.ExitCode != 0 || got.Stdout != want {
			t.Errorf("explain %q: status %d\n%s%s\nwant\n%s", args, got.ExitCode, got.Stdout, got.Stderr, want)
		}
	}
}

func TestExplainGivesTheRefusal(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		`bad-value: delay-for "30" has a number with no unit`: {"--for", "30"},
		"missing-header: the request has no time":             {},
		"target-denied": {"--for", "1s", "--target", "delay-requests"},
	} {
		if got := explainAt(t, "", args...); got.ExitCode != exitUsage || !strings.Contains(got.Stderr, want) {
			t.Errorf("explain %q: %+v", args, got)
		}
	}
}

func TestExplainChecksAFile(t *testing.T) {
	t.Parallel()
	got := explainAt(t, `{"id": "a", "for": "1h"}`+"\n"+`{"for": 5}`, "--file", "-", "--target", "orders")
	if got.ExitCode != exitFailure || got.Stdout != `line 1: "a" for orders, due 2024-03-09T06:00:00.000Z (in 1h)`+"\n" ||
		!strings.HasPrefix(got.Stderr, "line 2: bad-value") {
		t.Errorf("%+v", got)
	}
}

func TestExplainWarnsAndStillExplains(t *testing.T) {
	t.Parallel()
	got := explainAt(t, "", "--for", "1h", "--id", `"9f0c"`)
	if got.ExitCode != 0 || !strings.Contains(got.Stdout, "in 1h") || !strings.HasPrefix(got.Stderr, "Warning: delay-id") {
		t.Errorf("%+v", got)
	}
	got = explainAt(t, "id,cron\na,0 0 9 1 * MON\n", "--file", "-", "--target", "orders")
	if got.ExitCode != 0 || !strings.HasPrefix(got.Stdout, `line 2: "a"`) || !strings.HasPrefix(got.Stderr, "line 2: warning: delay-cron") {
		t.Errorf("%+v", got)
	}
}
