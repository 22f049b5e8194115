package kit

import "syscall"

// diesWithParent keeps a server from outliving a test run that panics or times out.
func diesWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
