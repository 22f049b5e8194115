//go:build !linux

package producer

import "time"

func sleepPrecisely(d time.Duration) { time.Sleep(d) }
