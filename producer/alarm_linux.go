package producer

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// alarm signals at a time. It uses a timerfd, since Go's own timers on Linux are up to a millisecond late.
type alarm struct {
	fallback *time.Timer
	fd       int
	file     *os.File // nil if the kernel gave no timerfd
}

func newAlarm(wake chan struct{}) *alarm {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return &alarm{fallback: time.AfterFunc(time.Hour, func() { signal(wake) })}
	}
	a := &alarm{fd: fd, file: os.NewFile(uintptr(fd), "alarm")}
	go func() {
		for expirations := make([]byte, 8); ; signal(wake) {
			if _, err := a.file.Read(expirations); err != nil {
				return
			}
		}
	}()
	return a
}

func (a *alarm) set(at time.Time) {
	if a.file == nil {
		a.fallback.Reset(time.Until(at))
		return
	}
	// Zero would disarm it, and the call cannot fail on an open timerfd.
	_ = unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(max(1, time.Until(at).Nanoseconds()))}, nil)
}

func (a *alarm) close() {
	if a.file == nil {
		a.fallback.Stop()
		return
	}
	a.file.Close()
}
