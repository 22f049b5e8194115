package kit

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// process is one run of a child program. It is killed when the test ends, if not before.
type process struct {
	t      testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
}

func startProcess(t testing.TB, out io.Writer, vars Vars, program string, args ...string) *process {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Env = vars.environ()
	cmd.Stdout, cmd.Stderr = out, out
	cmd.SysProcAttr = diesWithParent()
	cmd.WaitDelay = time.Second // a killed server's own child may hold the pipe
	must(t, cmd.Start(), "start %s", program)

	p := &process{t: t, cmd: cmd, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // exitCode reports the outcome
	}()
	t.Cleanup(func() { p.end(syscall.SIGKILL) })
	return p
}

// environ is this process's environment plus v, less any BRIDGE_* setting of the developer's shell.
func (v Vars) environ() []string {
	var pairs []string
	for _, pair := range os.Environ() {
		if !strings.HasPrefix(pair, "BRIDGE_") && !strings.HasPrefix(pair, "OTEL_") {
			pairs = append(pairs, pair)
		}
	}
	// A program built with -race would otherwise sleep for a second before it exits.
	pairs = append(pairs, "GORACE=atexit_sleep_ms=0")
	for name, value := range v {
		pairs = append(pairs, name+"="+value)
	}
	return pairs
}

func (p *process) signal(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal) // it fails only if the process has ended
}

func (p *process) hasExited() bool { return isClosed(p.exited) }

// end signals the process, wakes it if it is paused, and waits until it is gone.
func (p *process) end(signal syscall.Signal) {
	p.t.Helper()
	p.signal(signal)
	p.signal(syscall.SIGCONT)
	p.exitCode()
}

// exitCode waits for the process to end. It returns -1 if a signal ended it.
func (p *process) exitCode() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.signal(syscall.SIGQUIT) // Go and Java answer with their stacks, for the log
		time.Sleep(time.Second)
		p.t.Fatalf("timed out waiting for %s to end", p.cmd.Path)
	}
	return p.cmd.ProcessState.ExitCode()
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
