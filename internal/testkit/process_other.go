//go:build !linux

package testkit

import "syscall"

// diesWithParent has no means outside Linux.
func diesWithParent() *syscall.SysProcAttr { return nil }
