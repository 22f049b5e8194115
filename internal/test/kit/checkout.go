package kit

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Root returns the top folder of the checkout.
func Root() string { return findRoot() }

// A test starts in its package's folder. Its source's path is no help, since -trimpath removes that.
var findRoot = sync.OnceValue(func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cmd", "bridge")); err == nil {
			return dir
		}
	}
	panic("the test kit works only inside the checkout")
})

// output runs a program from the top of the checkout and returns what it printed.
func output(program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = Root(), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", filepath.Base(program), err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}

var toolInstallation sync.Mutex

// Tool returns the path of a program that scripts/tool.sh knows, installing it if need be. If it
// cannot be had, the test is skipped as Unavailable.
func Tool(t testing.TB, name string) string {
	t.Helper()
	toolInstallation.Lock()
	defer toolInstallation.Unlock()
	path, err := output("scripts/tool.sh", name)
	if err != nil {
		Unavailable(t, err.Error())
	}
	return path
}

// Program returns the path of a program on the PATH, or skips the test as Unavailable.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Unavailable(t, name+" is not on the PATH")
	}
	return path
}

// Unavailable skips a test for want of a server or a program, and notes it for `make test` to
// list. Under CI=true it fails the test, so that CI cannot pass by testing less.
func Unavailable(t testing.TB, reason string) {
	t.Helper()
	if inCI() {
		t.Fatalf("nothing may be skipped under CI=true: %s", reason)
	}
	if path := os.Getenv("TESTKIT_SKIP_LOG"); path != "" {
		file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		must(t, err, "open the list of skipped tests")
		fmt.Fprintf(file, "%s: %s\n", t.Name(), reason)
		file.Close()
	}
	t.Skip(reason)
}

func inCI() bool { return os.Getenv("CI") == "true" }

// RaceDetector reports whether the tests, and so the binary, are built with -race.
func RaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// PreferPlainBinary makes Binary the same as PlainBinary. A package sets it before its tests start.
var PreferPlainBinary bool

// Binary returns the path of the bridge, built once for the package under test. An -overlay in
// GOFLAGS applies to it as well.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := likeTheTests()
	must(t, err, "build the bridge")
	return path
}

// PlainBinary is Binary without the race detector, which makes the embedded servers too slow for a busy machine.
func PlainBinary(t testing.TB) string {
	t.Helper()
	path, err := withoutRaceDetector()
	must(t, err, "build the bridge")
	return path
}

var (
	likeTheTests        = sync.OnceValues(func() (string, error) { return buildBinary(RaceDetector() && !PreferPlainBinary) })
	withoutRaceDetector = sync.OnceValues(func() (string, error) { return buildBinary(false) })
)

func buildBinary(detectRaces bool) (string, error) {
	packageDir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	// Packages are tested at the same time, so each has its own file. It is kept, to save linking.
	race := fmt.Sprintf("-race=%t", detectRaces)
	variant := sha256.Sum256([]byte(packageDir + race + os.Getenv("GOFLAGS")))
	path := filepath.Join(Root(), ".cache", "testbin", fmt.Sprintf("%x", variant[:6]), "bridge")
	// Only the race detector needs cgo. Without it, the packages are those that a release has compiled.
	cgo := map[bool]string{true: "CGO_ENABLED=1", false: "CGO_ENABLED=0"}[detectRaces]
	_, err = output("env", cgo, "go", "build", race, "-buildvcs=false", "-ldflags=-w", "-o", path, "./cmd/bridge")
	return path, err
}
