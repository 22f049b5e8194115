package shard

import "testing"

func TestOnlyEvictionsThatMayBeOursAreCounted(t *testing.T) {
	look := func(run, policy string, evicted int64) Server {
		return Server{RunID: run, EvictionPolicy: policy, EvictedKeys: evicted}
	}
	for name, c := range map[string]struct {
		before, now Server
		want        int64
	}{
		"any key":               {look("a", "allkeys-lru", 1), look("a", "allkeys-lru", 4), 3},
		"a policy put back":     {look("a", "allkeys-lru", 1), look("a", "volatile-lru", 4), 3},
		"changed between looks": {look("a", "noeviction", 0), look("a", "noeviction", 2), 2},
		"others' keys":          {look("a", "volatile-lru", 1), look("a", "volatile-lru", 4), 0},
		"the first look":        {Server{}, look("a", "noeviction", 4), 0},
		"another primary":       {look("a", "noeviction", 0), look("b", "noeviction", 4), 0},
		"a reset of the count":  {look("a", "allkeys-lru", 4), look("a", "allkeys-lru", 0), 0},
	} {
		if got := c.now.EvictedSince(c.before); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
