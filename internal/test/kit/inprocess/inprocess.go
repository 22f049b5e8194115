// Package inprocess runs the real service inside a test's process.
package inprocess

import (
	"context"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/service"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// Start starts a bridge with the test's settings and the overrides, and waits until it is ready.
func Start(env *kit.Env, overrides ...kit.Vars) *kit.Instance {
	instance := env.Launch(Service, overrides...)
	instance.AwaitReady()
	return instance
}

// Service is what `bridge run` runs. Pass it to Env.Launch to start a bridge without waiting.
func Service(ctx context.Context, s settings.Settings, log *zap.Logger) error {
	return service.Run(ctx, s, log, service.Options{Version: "test"})
}
