// Package instance bundles what the parts of one running bridge share.
package instance

import (
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/broker"
	"github.com/delaybridge/delaybridge/internal/metrics"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// Instance is the settings, connections and instruments of one bridge.
type Instance struct {
	Settings settings.Settings
	// Dev creates targets on demand and logs each delivery.
	Dev     bool
	Kafka   *broker.Client
	Store   *delaystore.Store
	Metrics *metrics.Metrics
	Log     *zap.Logger
	// Nag is Log for what repeats during an outage: each message shows once in five seconds.
	Nag *zap.Logger
}

// New connects to nothing yet.
func New(s settings.Settings, log *zap.Logger, version string, dev bool) *Instance {
	return &Instance{
		Settings: s, Dev: dev, Log: log,
		Kafka:   s.NewKafka(),
		Store:   delaystore.New(s),
		Metrics: metrics.New(version),
		Nag: log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
			return zapcore.NewSamplerWithOptions(core, 5*time.Second, 1, 0)
		})),
	}
}

// Complain returns a function that nags with the given message and an error.
func (in *Instance) Complain(message string) func(error) {
	return func(err error) { in.Nag.Warn(message, zap.Error(err)) }
}

// Close drops the connections.
func (in *Instance) Close() {
	in.Kafka.Close()
	_ = in.Store.Close() // nothing is buffered
}
