package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/identity"
	"github.com/delaybridge/delaybridge/internal/settings"
)

var errStarting = errors.New("starting")

// await repeats check, saying why, until it passes or finds a fault that is not an outage.
func (svc *service) await(ctx context.Context, server string, check func(context.Context) error) error {
	var final error
	err := backoff.Until(ctx, func() error {
		err := check(ctx)
		if identity.IsFinal(err) {
			final, err = err, nil
		}
		return err
	}, func(err error) {
		svc.waitingFor.Store(new(fmt.Errorf("waiting for %s: %w", server, err)))
		svc.log.Complain("waiting for " + server)(err)
	})
	if err != nil {
		return err
	}
	svc.waitingFor.Store(&errStarting)
	return final
}

func (svc *service) checkRedis(ctx context.Context) error {
	servers, err := svc.store.Servers(ctx)
	if redis.IsAuthError(err) {
		return fmt.Errorf("%w; check the user and the password in BRIDGE_REDIS_URL, or in their own BRIDGE_REDIS_* variables", err)
	}
	if err != nil {
		return err
	}
	for _, server := range servers {
		if server.TooOld() {
			return settings.Invalid("BRIDGE_REDIS_URL", fmt.Sprintf("%s runs Redis %s; use Redis 7 or later, or Valkey", server.Addr, server.Version))
		}
		if server.Evicts() {
			return settings.Invalid("BRIDGE_REDIS_URL", fmt.Sprintf(
				"%s has a memory limit and maxmemory-policy %s, which evicts the bridge's keys, and each time stops delivery for a rebuild; set maxmemory-policy noeviction",
				server.Addr, server.EvictionPolicy))
		}
	}
	// This also checks the stored format and sets the clock.
	if _, err := svc.store.Status(ctx); err != nil {
		return err
	}
	for _, server := range servers {
		switch {
		case svc.dev:
		case server.AppendOnlyOff:
			svc.log.Warn("Redis persistence is off, so each restart of Redis needs a rebuild from Kafka; set appendonly yes", zap.String("redis", server.Addr))
		case server.EvictionPolicy == "":
			svc.log.Warn("Redis does not show its eviction policy; make sure that maxmemory-policy is noeviction or volatile-*", zap.String("redis", server.Addr))
		}
	}
	return nil
}
