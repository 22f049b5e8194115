//go:build !linux

package producer

import "time"

// alarm signals at a time.
type alarm struct{ timer *time.Timer }

func newAlarm(wake chan struct{}) *alarm {
	return &alarm{time.AfterFunc(time.Hour, func() { signal(wake) })}
}

func (a *alarm) set(at time.Time) { a.timer.Reset(time.Until(at)) }
func (a *alarm) close()           { a.timer.Stop() }
