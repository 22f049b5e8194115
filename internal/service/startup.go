package service

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// await repeats check, saying why, until it passes or finds a fault that is not an outage.
func (svc *service) await(ctx context.Context, server string, check func(context.Context) error) error {
	var final error
	err := backoff.Until(ctx, func() error {
		err := check(ctx)
		if settings.IsInvalid(err) || errors.Is(err, entry.ErrNewerFormat) {
			final, err = err, nil
		}
		return err
	}, func(err error) {
		svc.waitingFor.Store(new(fmt.Errorf("waiting for %s: %w", server, err)))
		svc.Complain("waiting for " + server)(err)
	})
	if err != nil {
		return err
	}
	return final
}

func (svc *service) checkRedis(ctx context.Context) error {
	servers, err := svc.Store.Servers(ctx)
	if err != nil {
		return err
	}
	for _, server := range servers {
		if server.TooOld() {
			return settings.Invalid("BRIDGE_REDIS_URL", fmt.Sprintf("%s runs Redis %s; use Redis 7 or later, or Valkey", server.Addr, server.Version))
		}
		if server.Evicts() {
			return settings.Invalid("BRIDGE_REDIS_URL", fmt.Sprintf(
				"%s has a memory limit and maxmemory-policy %s, which drops pending messages without a word; set maxmemory-policy noeviction",
				server.Addr, server.EvictionPolicy))
		}
	}
	// This also checks the stored format and sets the clock.
	if _, err := svc.Store.Status(ctx); err != nil {
		return err
	}
	for _, server := range servers {
		switch {
		case svc.Dev:
		case server.AppendOnlyOff:
			svc.Log.Warn("Redis persistence is off, so each restart of Redis needs a rebuild from Kafka; set appendonly yes", zap.String("redis", server.Addr))
		case server.EvictionPolicy == "":
			svc.Log.Warn("Redis does not show its eviction policy; make sure that maxmemory-policy is noeviction", zap.String("redis", server.Addr))
		}
	}
	return nil
}
