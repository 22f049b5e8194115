//go:build linux

package rig

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"syscall"
)

// StartPeer runs a second instance of the bridge's deployment, with further variables as NAME=value.
// The caller stops it, and closes only the first.
func (b *Bridge) StartPeer(ctx context.Context, vars ...string) (*Bridge, error) {
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	peer := *b
	peer.settings.HTTPAddr, peer.logPath = loopback(ports[0]), fmt.Sprint(b.logPath, ".", ports[0])
	peer.env = slices.Concat(b.env, vars, []string{"BRIDGE_HTTP_ADDR=" + peer.settings.HTTPAddr})
	return &peer, peer.start(ctx)
}

// Signal does not wait for the process.
func (b *Bridge) Signal(signal syscall.Signal) error { return b.process.cmd.Process.Signal(signal) }

// Kill is kill -9.
func (b *Bridge) Kill() { b.process.stop(syscall.SIGKILL) }

// AwaitReady kills the process if it does not become ready.
func (b *Bridge) AwaitReady(ctx context.Context) error { return b.process.await(ctx, b.ready) }

// Logged counts a text in the log of all the instance's runs.
func (b *Bridge) Logged(text string) int { return bytes.Count(b.process.log(), []byte(text)) }
