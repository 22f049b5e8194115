//go:build chaos

package chaos

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func restartRedis(r *rig, _ *node, length time.Duration) {
	node := r.anyRedis()
	node.Stop() // it saves on SIGTERM
	time.Sleep(length)
	node.Start()
	if err := os.Remove(filepath.Join(node.Dir, "dump.rdb")); err != nil {
		r.t.Fatalf("remove the dump, which the next start would load: %v", err)
	}
}

func killRedis(r *rig, _ *node, length time.Duration) {
	node := r.anyRedis()
	node.Kill()
	time.Sleep(length)
	node.Start()
}

func flushRedis(r *rig, _ *node, _ time.Duration) { flush(r.anyRedis()) }

func flush(node *kit.Redis) { node.Do("flushall", "async") }

func restoreRedis(r *rig, _ *node, _ time.Duration) {
	node := r.anyRedis()
	node.Restore(r.oldCopies[node])
}

func loseKeys(r *rig, _ *node, _ time.Duration) {
	r.deleteKeys("*", func(keys int) int { return 1 + r.random.IntN(1+keys/4) })
}

// loseLane takes the one key whose loss changes none of a shard's counts.
func loseLane(r *rig, _ *node, _ time.Duration) {
	r.deleteKeys("*:due:"+r.env.Target, func(int) int { return 1 })
}

// deleteKeys deletes a random few of the keys that match. It waits for some, since Redis may just have been emptied.
func (r *rig) deleteKeys(pattern string, howMany func(keys int) int) {
	kit.Eventually(r.t, "keys to delete", func() bool {
		node := r.anyRedis()
		keys := node.Client.Keys(r.t.Context(), pattern).Val()
		if len(keys) == 0 {
			return false
		}
		slices.Sort(keys)
		r.random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
		keys = keys[:howMany(len(keys))]
		r.t.Logf("deleting %v", keys)
		// A Cluster refuses one command for keys of several slots.
		pipe, deleted := node.Client.Pipeline(), make([]*redis.IntCmd, len(keys))
		for i, key := range keys {
			deleted[i] = pipe.Del(r.t.Context(), key)
		}
		_, _ = pipe.Exec(r.t.Context()) // each command has its own result
		return slices.ContainsFunc(deleted, func(reply *redis.IntCmd) bool { return reply.Val() > 0 })
	})
}

// fillRedis sets maxmemory just below what Redis uses, so that intake has only the room that
// deliveries and cancels make. The length counts from the first write that Redis refuses.
func fillRedis(r *rig, _ *node, length time.Duration) {
	node := r.anyRedis()
	refusals := node.Info("errorstat_OOM")
	kit.Eventually(r.t, "Redis to refuse a write", func() bool {
		used, err := strconv.Atoi(node.Info("used_memory"))
		if err != nil {
			return false
		}
		node.Do("config", "set", "maxmemory", strconv.Itoa(used-used/20))
		time.Sleep(100 * time.Millisecond)
		return node.Info("errorstat_OOM") != refusals
	})
	time.Sleep(length)
	node.Do("config", "set", "maxmemory", "0")
}
