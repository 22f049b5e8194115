//go:build !linux

package kit

import "syscall"

// diesWithParent has no means outside Linux.
func diesWithParent() *syscall.SysProcAttr { return nil }
