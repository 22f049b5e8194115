package kit

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// Process is the real binary, in a process of its own. It is killed when the test ends.
type Process struct {
	*Bridge
	// Vars are the settings of the next Start.
	Vars Vars

	program string
	args    []string
	process *process
}

// Spawn starts `bridge run` with the test's settings and the overrides. It does not wait.
func (e *Env) Spawn(overrides ...Vars) *Process {
	e.t.Helper()
	return Spawn(e.t, e.Vars.with(overrides...), "run")
}

// SpawnProgram is Spawn for a build of the bridge that the test has made itself.
func (e *Env) SpawnProgram(program string, overrides ...Vars) *Process {
	e.t.Helper()
	return spawn(e.t, program, e.Vars.with(overrides...), "run")
}

// Spawn starts the binary with the given arguments and a free BRIDGE_HTTP_ADDR. The variables must
// name the test's own Kafka and Redis. It does not wait.
func Spawn(t testing.TB, vars Vars, args ...string) *Process {
	t.Helper()
	return spawn(t, Binary(t), vars, args...)
}

// SpawnDev starts `bridge dev`, and does not wait.
func SpawnDev(t testing.TB, vars Vars, flags ...string) *Process {
	t.Helper()
	return spawn(t, PlainBinary(t), vars, append([]string{"dev"}, flags...)...)
}

func spawn(t testing.TB, program string, vars Vars, args ...string) *Process {
	t.Helper()
	bridge, httpAddr := newBridge(t)
	p := &Process{Bridge: bridge, Vars: Vars{"BRIDGE_HTTP_ADDR": httpAddr}.with(vars), program: program, args: args}
	p.hasEnded = func() bool { return p.process.hasExited() }
	t.Cleanup(func() {
		// A killed process has no exit status by which to report a race.
		if _, report, found := strings.Cut(p.Log.String(), "WARNING: DATA RACE"); found {
			t.Errorf("the bridge has a data race:%.4000s", report)
		}
	})
	p.Start()
	return p
}

// Start starts a process that has ended again. It does not wait.
func (p *Process) Start() {
	p.t.Helper()
	if p.Running() {
		p.t.Fatal("the bridge is running already")
	}
	p.process = startProcess(p.t, p.Log, p.Vars, p.program, p.args...)
}

// Running reports whether the process exists, paused or not.
func (p *Process) Running() bool { return p.process != nil && !p.process.hasExited() }

// Stop sends SIGTERM, and fails the test unless the bridge exits with status 0.
func (p *Process) Stop() {
	p.t.Helper()
	p.process.end(syscall.SIGTERM)
	if code := p.ExitCode(); code != 0 {
		p.t.Fatalf("the bridge exited with status %d on SIGTERM", code)
	}
}

// Restart is Stop, Start and AwaitReady.
func (p *Process) Restart() {
	p.t.Helper()
	p.Stop()
	p.Start()
	p.AwaitReady()
}

// Kill is kill -9.
func (p *Process) Kill() { p.process.end(syscall.SIGKILL) }

// Pause freezes the process, as a long pause of its machine would.
func (p *Process) Pause() { p.process.signal(syscall.SIGSTOP) }

// Resume ends a Pause.
func (p *Process) Resume() { p.process.signal(syscall.SIGCONT) }

// Signal sends a signal and does not wait.
func (p *Process) Signal(signal syscall.Signal) { p.process.signal(signal) }

// ExitCode waits for the process to end. It returns -1 if a signal ended it.
func (p *Process) ExitCode() int {
	p.t.Helper()
	return p.process.exitCode()
}

// PID is the id of the latest process.
func (p *Process) PID() int { return p.process.cmd.Process.Pid }

// PeakMemory is the most that the running process has had resident, in bytes. It needs Linux.
func (p *Process) PeakMemory() int64 {
	p.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	if err != nil {
		Unavailable(p.t, "peak memory is read from /proc: "+err.Error())
	}
	var kibibytes int64
	_, field, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(field, &kibibytes)
	must(p.t, err, "read VmHWM")
	return kibibytes << 10
}

// Outcome is what a command that has ended left behind.
type Outcome struct {
	Stdout, Stderr string
	ExitCode       int
}

// Run runs a program to its end, such as Binary(t) or Program(t, "kcat").
func Run(t testing.TB, vars Vars, stdin, program string, args ...string) Outcome {
	t.Helper()
	ctx, cancel := patientContext()
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.SysProcAttr = vars.environ(), diesWithParent()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		t.Fatalf("run %s %q: %v\n%s", program, args, err, &stderr)
	}
	return Outcome{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}
}
