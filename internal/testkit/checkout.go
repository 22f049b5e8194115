package testkit

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Root returns the top folder of the checkout.
func Root() string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Dir(filepath.Dir(filepath.Dir(thisFile)))
}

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

// Binary returns the path of the bridge, built once for the package under test. An -overlay in
// GOFLAGS applies to it as well.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := buildBinary()
	must(t, err, "build the bridge")
	return path
}

var buildBinary = sync.OnceValues(func() (string, error) {
	packageDir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	// Packages are tested at the same time, so each has its own file. It is kept, to save linking.
	race := fmt.Sprintf("-race=%t", RaceDetector())
	variant := sha256.Sum256([]byte(packageDir + race + os.Getenv("GOFLAGS")))
	path := filepath.Join(Root(), ".cache", "testbin", fmt.Sprintf("%x", variant[:6]), "bridge")
	_, err = output("go", "build", race, "-buildvcs=false", "-o", path, "./cmd/bridge")
	return path, err
})
