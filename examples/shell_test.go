//go:build examples

package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// An example is a copy of one client's folder, set to use a test's topics.
type example struct {
	t    *testing.T
	env  *kit.Env
	dir  string
	vars kit.Vars
}

// copyExample keeps what the tools download and build out of the checkout.
func copyExample(t *testing.T, folder, program string) example {
	t.Helper()
	kit.RequireRealServers(t, "a real broker for real clients")
	kit.Program(t, program)
	env := kit.New(t)
	e := example{t: t, env: env, dir: t.TempDir(), vars: kit.Vars{
		"BRIDGE_KAFKA_BROKERS": env.Vars["BRIDGE_KAFKA_BROKERS"],
		"REQUEST_TOPIC":        env.Requests,
		"TARGET_TOPIC":         env.Target,
	}}
	entries, err := os.ReadDir(folder)
	if err != nil {
		t.Fatal(err)
	}
	// Other folders, and the database, are left over from a run by hand.
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == "src":
			if err := os.CopyFS(filepath.Join(e.dir, name), os.DirFS(filepath.Join(folder, name))); err != nil {
				t.Fatal(err)
			}
		case !entry.IsDir() && name != "inbox.db":
			e.add(filepath.Join(folder, name), name)
		}
	}
	return e
}

// add copies a file into the example.
func (e example) add(source, name string) {
	e.t.Helper()
	content, err := os.ReadFile(source)
	if err == nil {
		err = os.WriteFile(filepath.Join(e.dir, name), content, 0o700)
	}
	if err != nil {
		e.t.Fatal(err)
	}
}

func (e example) command(line string) *exec.Cmd {
	cmd := exec.CommandContext(e.t.Context(), "sh", "-c", line)
	cmd.Dir, cmd.Env = e.dir, os.Environ()
	for name, value := range e.vars {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

func (e example) run(stdin, line string) {
	e.t.Helper()
	cmd := e.command(line)
	cmd.Stdin = strings.NewReader(stdin)
	if output, err := cmd.CombinedOutput(); err != nil {
		e.t.Fatalf("%s: %v\n%s", line, err, output)
	}
}

// runUntil runs a program until it prints text, interrupts it as a user would,
// and returns all that it printed.
func (e example) runUntil(text, line string) string {
	e.t.Helper()
	var output kit.Log
	cmd := e.command("exec " + line)
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		e.t.Fatal(err)
	}
	e.t.Cleanup(func() { e.t.Logf("%s printed:\n%s", line, &output) })
	kit.Eventually(e.t, "the line "+text, func() bool { return len(output.Lines(text)) > 0 })
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		e.t.Fatal(err)
	}
	const interrupted = 130 // the JVM's status after a clean stop
	if err := cmd.Wait(); err != nil && cmd.ProcessState.ExitCode() != interrupted {
		e.t.Errorf("%s: %v", line, err)
	}
	return output.String()
}
