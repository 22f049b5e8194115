package delaystore

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/delaybridge/delaybridge/internal/shard"
)

// Servers describes each primary. It reads INFO, since managed services hide
// CONFIG, and leaves zero whatever a server will not tell.
func (s *Store) Servers(ctx context.Context) ([]shard.Server, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	var mu sync.Mutex
	var servers []shard.Server
	describe := func(ctx context.Context, node redis.Cmdable, addr string) error {
		if err := node.Ping(ctx).Err(); err != nil {
			return fmt.Errorf("redis: %w", err)
		}
		info := make(map[string]string)
		for line := range strings.Lines(node.Info(ctx).Val()) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
			info[name] = value
		}
		number := func(name string) int64 {
			n, _ := strconv.ParseInt(info[name], 10, 64)
			return n
		}
		mu.Lock()
		defer mu.Unlock()
		servers = append(servers, shard.Server{
			Addr: addr, RunID: info["run_id"], Version: info["redis_version"],
			EvictionPolicy: info["maxmemory_policy"], EvictedKeys: number("evicted_keys"),
			MaxMemory: number("maxmemory"), UsedMemory: number("used_memory"), AppendOnlyOff: info["aof_enabled"] == "0",
		})
		return nil
	}

	var err error
	switch client := s.client.(type) {
	case *redis.ClusterClient:
		err = client.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error {
			return describe(ctx, node, node.Options().Addr)
		})
	case *redis.Client:
		// Under Sentinel the client's own address is a placeholder.
		err = describe(ctx, client, s.url)
	}
	return servers, err
}

var forbiddenScript = loadScript("forbidden")

// Forbidden returns the commands that the scripts need and Redis's ACL denies. It changes nothing.
func (s *Store) Forbidden(ctx context.Context) ([]string, error) {
	c := s.runOne(ctx, forbiddenScript, call{})
	return c.reply.texts(), c.err
}
