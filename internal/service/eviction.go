package service

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/metrics"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const evictionCheckInterval = 3 * time.Second

// watchEviction reports a policy that is changed after the start, or that comes with a failover.
// The bridge goes on, since stopping would save no key and make every message late.
func (svc *service) watchEviction(ctx context.Context) error {
	known := make(map[string]shard.Server)
	for running := true; running; running = backoff.Sleep(ctx, evictionCheckInterval) {
		servers, err := svc.store.Servers(ctx)
		if err != nil {
			continue // intake reports outages
		}
		svc.metrics.RedisEvicts.Set(metrics.Flag(slices.ContainsFunc(servers, shard.Server.Evicts)))
		for _, server := range servers {
			svc.reportEviction(known[server.Addr], server)
			known[server.Addr] = server
		}
	}
	return nil
}

func (svc *service) reportEviction(before, now shard.Server) {
	where := []zap.Field{zap.String("redis", now.Addr), zap.String("policy", now.EvictionPolicy)}
	if now.Evicts() && !before.Evicts() {
		svc.log.Error("Redis has a memory limit and a policy that evicts the bridge's keys when it is reached; set maxmemory-policy noeviction", where...)
	}
	if keys := now.EvictedSince(before); keys > 0 {
		svc.metrics.EvictedKeys.Add(float64(keys))
		svc.log.Error("Redis has evicted keys, and any shard that lost one is rebuilt from Kafka; see DelayBridgeRedisEvicts in docs/operations.md",
			append(where, zap.Int64("keys", keys))...)
	}
	if before.Evicts() && !now.Evicts() {
		svc.log.Info("Redis can no longer evict the bridge's keys", where...)
	}
}
