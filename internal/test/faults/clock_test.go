//go:build faults

package faults

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

const (
	clockReading = "sec, nsec, mono := runtimeNow()\n"
	skewSource   = `
var skewSeconds = func() int64 {
	text, _ := syscall.Getenv("CLOCK_SKEW_SECONDS")
	seconds, _ := atoi(text)
	return int64(seconds)
}()
`
)

// buildSkewable builds the bridge against a copy of package time whose wall clock is off by
// CLOCK_SKEW_SECONDS. Go reads the clock without libc, so libfaketime would have no effect.
func buildSkewable(t *testing.T) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	must(err)
	original := filepath.Join(strings.TrimSpace(string(goroot)), "src", "time", "time.go")
	source, err := os.ReadFile(original)
	must(err)
	patched := strings.NewReplacer(clockReading, clockReading+"sec += skewSeconds\n", "\nimport (\n", "\nimport (\n\"syscall\"\n").Replace(string(source))

	dir := t.TempDir()
	replacement, overlayFile, program := filepath.Join(dir, "time.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "bridge")
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {original: replacement}})
	must(err)
	must(os.WriteFile(replacement, []byte(patched+skewSource), 0o600))
	must(os.WriteFile(overlayFile, overlay, 0o600))
	build := exec.Command("go", "build", "-overlay", overlayFile, "-buildvcs=false", "-o", program, "./cmd/bridge")
	build.Dir = kit.Root()
	if output, err := build.CombinedOutput(); strings.Contains(string(output), "GOMODCACHE") {
		kit.Unavailable(t, "a toolchain in the module cache cannot be overlaid; install the Go version of go.mod")
	} else if err != nil {
		t.Fatalf("build with a skewed clock: %v\n%s", err, output)
	}
	return program
}

// spawnSkewed starts an instance, and checks by its log that its clock really is off.
func (r *rig) spawnSkewed(program string, skew time.Duration) *kit.Process {
	r.t.Helper()
	before := time.Now()
	bridge := r.SpawnProgram(program, kit.Vars{"CLOCK_SKEW_SECONDS": strconv.Itoa(int(skew.Seconds()))})
	var line struct{ Time string }
	err := json.Unmarshal([]byte(bridge.AwaitLog(`"starting"`)), &line)
	logged, _ := time.Parse("2006-01-02T15:04:05.000Z0700", line.Time)
	if actual := logged.Add(-skew); err != nil || actual.Before(before.Add(-time.Millisecond)) || actual.After(time.Now()) {
		r.t.Fatalf("an instance started at %v with its clock off by %v logged %q", before, skew, line.Time)
	}
	return bridge
}

// It is not parallel, because its first build keeps every core busy.
func TestInstancesWithClocksThirtySecondsApartDeliverEachTickOnceAndNoneEarly(t *testing.T) {
	program := buildSkewable(t)
	r := newRig(t, neverGivesUp)
	target := r.Collect(r.Target)
	bridges := []*kit.Process{r.spawnSkewed(program, 30*time.Second), r.spawnSkewed(program, 0), r.spawnSkewed(program, -30*time.Second)}
	r.awaitShared(bridges...)

	const ticks = 3
	loops := family("loop", 64)
	r.schedule(loops, "delay-every", "10s", "delay-times", strconv.Itoa(ticks))
	target.Await(len(loops))
	for _, bridge := range bridges {
		bridge.AwaitMetric(kit.AtLeast(1), "delaybridge_deliveries_total")
	}
	// Shards pass from one clock to another between two ticks.
	bridges[1].Stop()
	target.Await(ticks * len(loops))
	r.awaitFinished(time.Now())

	all := target.All()
	r.wantOnce(all, loops)
	r.wantEveryRun(all, loops)
	r.wantNone("dated by an instance's own clock", valuesWhere(all, func(d kit.Delivery) bool { return d.Timestamp.After(d.Seen) }))
	if len(all) != ticks*len(loops) {
		t.Errorf("%d deliveries, want %d", len(all), ticks*len(loops))
	}
}
