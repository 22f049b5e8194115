//go:build linux

// Package rig starts the servers and the bridge that a scenario measures, on loopback, and reads
// what they use.
package rig

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/delaybridge/delaybridge/internal/backoff"
)

const (
	startTimeout = 3 * time.Minute
	stopTimeout  = 20 * time.Second
)

// process is a child that cannot outlive the benchmark.
type process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

func start(cmd *exec.Cmd, logPath string) (*process, error) {
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	// A process group of its own keeps Ctrl-C from ending it before the benchmark has cleaned up.
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, logPath: logPath, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // cmd.ProcessState has the outcome
	}()
	return p, nil
}

func (p *process) pid() int { return p.cmd.Process.Pid }

// await kills the process if it does not become ready.
func (p *process) await(ctx context.Context, ready func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	go func() {
		select {
		case <-p.exited:
			cancel()
		case <-ctx.Done():
		}
	}()
	for !ready() {
		if !backoff.Sleep(ctx, 20*time.Millisecond) {
			p.stop(syscall.SIGKILL)
			return fmt.Errorf("%s did not become ready; its log ends:\n%s", p.cmd.Path, p.logTail())
		}
	}
	return nil
}

func (p *process) awaitLog(ctx context.Context, text string) error {
	return p.await(ctx, func() bool { return bytes.Contains(p.log(), []byte(text)) })
}

func (p *process) log() []byte {
	log, _ := os.ReadFile(p.logPath) // an unreadable log is as good as an empty one
	return log
}

func (p *process) logTail() []byte {
	log := p.log()
	return log[max(0, len(log)-2000):]
}

func (p *process) stop(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal) // it fails only if the process has ended
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}

// CPUTime is the scheduler's own count of a process's running time, over all the threads that it
// has had. /proc/PID/stat rounds that to 10 ms, too coarse for an idle process.
func CPUTime(pid int) (time.Duration, error) {
	const schedulerClock = 2 // as clock_getcpuclockid(3) builds the id
	var spent unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &spent); err != nil {
		return 0, fmt.Errorf("read the CPU time of process %d: %w", pid, err)
	}
	return time.Duration(spent.Nano()), nil
}

// ProcField returns the value of a "name: value" line of a file under /proc.
func ProcField(path, name string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("%s has no %s", path, name)
}

// freePorts returns distinct loopback ports.
func freePorts(count int) ([]int, error) {
	var ports []int
	for range count {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
