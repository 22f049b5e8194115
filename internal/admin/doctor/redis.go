package doctor

import (
	"context"
	"errors"
	"strings"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const nearlyFullPercent = 80

// checkRedis reports whether the store can be read.
func (e *exam) checkRedis(ctx context.Context) bool {
	servers, err := e.store.Servers(ctx)
	if err != nil {
		e.fail("redis", "Check BRIDGE_REDIS_URL, with its user, password and TLS.", "%s cannot be used: %v", e.settings.Redis, err)
		return false
	}
	e.pass("redis", "%s answers", e.settings.Redis)
	for _, server := range servers {
		if server.TooOld() {
			e.fail("redis", "Upgrade to Redis 7 or later, or to Valkey.", "%s is version %s", server.Addr, server.Version)
			return false
		}
		e.checkServer(server)
	}

	const check = "redis-permissions"
	forbidden, err := e.store.Forbidden(ctx)
	if err != nil {
		e.fail(check, "Allow the bridge's Redis user +eval +evalsha ~"+e.settings.Namespace+":*", "scripts cannot run: %v", err)
		return false
	}
	if len(forbidden) > 0 {
		e.fail(check, "Allow the bridge's Redis user +"+strings.ToLower(strings.Join(forbidden, " +")), "%s may not be run", strings.Join(forbidden, ", "))
	} else {
		e.pass(check, "every command that the bridge needs is allowed")
	}

	switch _, err = e.store.Status(ctx); {
	case errors.Is(err, entry.ErrNewerFormat):
		e.fail("store", "Upgrade this program.", "%v", err)
	case err != nil:
		e.fail("store", "Fix the findings above, and check that every Redis node is up.", "%v", err)
	}
	return err == nil
}

func (e *exam) checkServer(s shard.Server) {
	if s.EvictionPolicy == "" {
		e.skip("eviction", "%s does not tell its eviction policy or its persistence; it needs noeviction or a volatile-* one", s.Addr)
		return
	}
	const noEviction = "Set maxmemory-policy noeviction."
	switch {
	case s.Evicts():
		e.fail("eviction", noEviction, "%s has the policy %s, so it may evict the bridge's keys, which stops delivery for a rebuild; keys evicted so far: %d", s.Addr, s.EvictionPolicy, s.EvictedKeys)
	case s.UnsafePolicy():
		e.warn("eviction", noEviction, "%s has the policy %s, which will evict the bridge's keys once maxmemory is set; keys evicted so far: %d", s.Addr, s.EvictionPolicy, s.EvictedKeys)
	case s.VolatilePolicy():
		e.pass("eviction", "%s has the policy %s, which evicts only keys with a TTL, and the bridge sets none; anybody's keys evicted so far: %d",
			s.Addr, s.EvictionPolicy, s.EvictedKeys)
	case s.EvictedKeys > 0:
		e.warn("eviction", "Follow DelayBridgeRedisEvicts in docs/operations.md. CONFIG RESETSTAT then clears the count.",
			"%s has evicted %d keys under an earlier policy, and what no snapshot or retained request had is lost", s.Addr, s.EvictedKeys)
	default:
		e.pass("eviction", "%s evicts nothing", s.Addr)
	}

	if s.AppendOnlyOff {
		e.warn("persistence", "Set appendonly yes.", "%s keeps no append-only file, so a restart means a rebuild from Kafka", s.Addr)
	} else {
		e.pass("persistence", "%s keeps an append-only file", s.Addr)
	}

	switch used := s.UsedMemory >> 20; {
	case s.MaxMemory == 0:
		e.warn("memory", "Set maxmemory below the machine's memory; intake then waits when it is reached.",
			"%s uses %d MiB and has no limit, so a flood of requests could get it killed", s.Addr, used)
	case 100*s.UsedMemory >= nearlyFullPercent*s.MaxMemory:
		e.warn("memory", "Raise maxmemory, or add Cluster nodes.", "%s uses %d of %d MiB, and intake waits when it is full", s.Addr, used, s.MaxMemory>>20)
	default:
		e.pass("memory", "%s uses %d of %d MiB", s.Addr, used, s.MaxMemory>>20)
	}
}
