package faults

import (
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

const hideConfig = `rename-command CONFIG ""`

func (r *rig) wantExit(bridge *kit.Process, status int, says ...string) {
	r.t.Helper()
	if got := bridge.ExitCode(); got != status || len(bridge.Log.Lines(says...)) == 0 {
		r.t.Errorf("the bridge exited with status %d, want %d and a line with %q", got, status, says)
	}
}

func TestARedisThatEvictsIsRefusedAtStart(t *testing.T) {
	t.Parallel()
	for name, config := range map[string][]string{
		"any key":            {"maxmemory 64mb", "maxmemory-policy allkeys-lru"},
		"with CONFIG hidden": {"maxmemory 64mb", "maxmemory-policy allkeys-lru", hideConfig},
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := newRigWithRedis(t, config, kit.WithoutTopics())
			r.wantExit(r.Spawn(), 2, "BRIDGE_REDIS_URL", "noeviction")
		})
	}
	t.Run("one Cluster node", func(t *testing.T) {
		cluster := startCluster(t, kit.RedisOptions{})
		cluster.Nodes[2].Do("config", "set", "maxmemory", "64mb", "maxmemory-policy", "allkeys-random")
		r := newRig(t, kit.WithRedis(cluster.URL()), kit.WithoutTopics())
		r.wantExit(r.Spawn(), 2, "BRIDGE_REDIS_URL", cluster.Nodes[2].Addr)
	})
}

func TestAUsableRedisWorksAndIsWarnedOfWhereItIsRisky(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config  []string
		warning string
	}{
		"persistence off":        {nil, "persistence is off"},
		"a policy with no limit": {[]string{"appendonly yes", "maxmemory-policy allkeys-lru"}, ""},
		"CONFIG hidden":          {[]string{"appendonly yes", "maxmemory 64mb", hideConfig}, ""},
		"CONFIG and INFO hidden": {[]string{hideConfig, `rename-command INFO ""`}, "does not show its eviction policy"},
	} {
		t.Run(name, func(t *testing.T) {
			r, redis := newRigWithRedis(t, c.config)
			bridge := r.start()
			r.Produce(r.Request("hello", "delay-for", "100ms"))
			r.Collect(r.Target).AwaitValue("hello")

			warnings := strings.Join(bridge.Log.Lines(`"level":"warn"`, `"redis":`, redis.Addr), "\n")
			if !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
				t.Errorf("the warnings about Redis are %q, want %q", warnings, c.warning)
			}
		})
	}
}
