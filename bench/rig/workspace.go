//go:build linux

package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Workspace is a checkout, and a scratch folder for what is run from it.
type Workspace struct {
	Root    string
	scratch string
}

// NewWorkspace keeps its files in the checkout's cache, since /tmp may be memory.
func NewWorkspace(root string) (*Workspace, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(root, "cmd", "bridge")); err != nil {
		return nil, fmt.Errorf("%s is not the top of the checkout: %w", root, err)
	}
	cache := filepath.Join(root, ".cache", "bench")
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(cache, "servers-")
	return &Workspace{Root: root, scratch: scratch}, err
}

// Close deletes the servers' data and logs.
func (w *Workspace) Close() error { return os.RemoveAll(w.scratch) }

// BuildBridge builds the product with the given build tags.
func (w *Workspace) BuildBridge(ctx context.Context, tags string) (string, error) {
	path := filepath.Join(w.scratch, "bridge")
	_, err := w.Output(ctx, "go", "build", "-tags="+tags, "-o", path, "./cmd/bridge")
	return path, err
}

// Output runs a program from the top of the checkout, and returns what it printed.
func (w *Workspace) Output(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr = w.Root, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", program, err)
	}
	return strings.TrimSpace(string(out)), nil
}
