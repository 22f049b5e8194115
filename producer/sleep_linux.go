package producer

import (
	"syscall"
	"time"
)

// sleepPrecisely may return early. Go's own timers on Linux round up to a millisecond.
func sleepPrecisely(d time.Duration) {
	_ = syscall.Nanosleep(new(syscall.NsecToTimespec(d.Nanoseconds())), nil)
}
