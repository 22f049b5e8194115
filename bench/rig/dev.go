//go:build linux

package rig

import (
	"context"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// Dev is `bridge dev`, with its embedded servers.
type Dev struct{ process *process }

// StartDev runs the binary on free ports, and waits until it is ready.
func (w *Workspace) StartDev(ctx context.Context, binary string) (*Dev, error) {
	ports, err := freePorts(3)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(binary, "dev")
	cmd.Env = append(withoutSettings(), "BRIDGE_KAFKA_BROKERS="+loopback(ports[0]), "BRIDGE_REDIS_URL=redis://"+loopback(ports[1]), "BRIDGE_HTTP_ADDR="+loopback(ports[2]))
	p, err := start(cmd, filepath.Join(w.scratch, "dev.log"))
	if err != nil {
		return nil, err
	}
	return &Dev{p}, p.await(ctx, func() bool { return isReady(loopback(ports[2])) })
}

// CPUTime is what the process has used so far.
func (d *Dev) CPUTime() (time.Duration, error) { return CPUTime(d.process.pid()) }

// Close stops it.
func (d *Dev) Close() { d.process.stop(syscall.SIGTERM) }
