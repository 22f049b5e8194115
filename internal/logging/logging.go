// Package logging adds to zap a way to report trouble that repeats.
package logging

import (
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Logger is the service's log.
type Logger struct {
	*zap.Logger
	// Sampled is for what repeats during an outage: each message shows once in five seconds.
	Sampled *zap.Logger
}

// New wraps log.
func New(log *zap.Logger) Logger {
	return Logger{log, log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, 5*time.Second, 1, 0)
	}))}
}

// Complain returns a function that warns, through Sampled, with the given message and an error.
func (l Logger) Complain(message string) func(error) {
	return func(err error) { l.Sampled.Warn(message, zap.Error(err)) }
}
