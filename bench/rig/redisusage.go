//go:build linux

package rig

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// RedisUsage is one reading of INFO from each node.
type RedisUsage struct {
	Version string
	// CPU is the time used so far, by node.
	CPU []time.Duration
	// Memory is used_memory less the clients' buffers, by node.
	Memory []int64
	// Commands are the sums over all nodes.
	Commands map[string]CommandUsage
}

// CommandUsage is a line of commandstats. A script's time includes that of the commands it calls.
type CommandUsage struct {
	Calls, Micros int64
}

// Usage reads every node.
func (r *Redis) Usage(ctx context.Context) (RedisUsage, error) {
	usage := RedisUsage{Commands: make(map[string]CommandUsage)}
	for _, node := range r.Nodes {
		info, err := node.InfoMap(ctx, "server", "cpu", "memory", "commandstats").Result()
		if err != nil {
			return usage, fmt.Errorf("read Redis's INFO: %w", err)
		}
		number := func(section, field string) float64 {
			value, parseErr := strconv.ParseFloat(info[section][field], 64)
			err = errors.Join(err, parseErr)
			return value
		}
		usage.Version = info["Server"]["redis_version"]
		usage.CPU = append(usage.CPU, time.Duration((number("CPU", "used_cpu_user")+number("CPU", "used_cpu_sys"))*float64(time.Second)))
		usage.Memory = append(usage.Memory, int64(number("Memory", "used_memory")-number("Memory", "mem_clients_normal")))
		for field, line := range info["Commandstats"] {
			var calls, micros int64
			_, parseErr := fmt.Sscanf(line, "calls=%d,usec=%d", &calls, &micros)
			err = errors.Join(err, parseErr)
			name := strings.TrimPrefix(field, "cmdstat_")
			usage.Commands[name] = CommandUsage{usage.Commands[name].Calls + calls, usage.Commands[name].Micros + micros}
		}
		if err != nil {
			return usage, fmt.Errorf("parse Redis's INFO: %w", err)
		}
	}
	return usage, nil
}

// LongestScript returns the longest script in the first node's SLOWLOG, and empties that log.
func (r *Redis) LongestScript(ctx context.Context) (time.Duration, error) {
	entries, err := r.Nodes[0].SlowLogGet(ctx, -1).Result()
	if err != nil {
		return 0, fmt.Errorf("read the SLOWLOG: %w", err)
	}
	var longest time.Duration
	for _, entry := range entries {
		if len(entry.Args) > 0 && strings.HasPrefix(strings.ToLower(entry.Args[0]), "eval") {
			longest = max(longest, entry.Duration)
		}
	}
	return longest, r.Nodes[0].Do(ctx, "slowlog", "reset").Err()
}
