package shard

import (
	"strconv"
	"strings"
)

// Server is what a Redis primary says of itself.
type Server struct {
	Addr           string
	RunID          string // changes with a restart or a failover
	Version        string
	EvictionPolicy string
	EvictedKeys    int64 // anybody's, since the server started
	MaxMemory      int64
	UsedMemory     int64
	AppendOnlyOff  bool
}

// Evicts reports whether the server may silently drop the bridge's keys.
func (s Server) Evicts() bool { return s.MaxMemory > 0 && s.UnsafePolicy() }

// UnsafePolicy reports whether the server would evict the bridge's keys at a memory limit.
func (s Server) UnsafePolicy() bool {
	return s.EvictionPolicy != "" && s.EvictionPolicy != "noeviction" && !s.VolatilePolicy()
}

// VolatilePolicy reports whether the server evicts only keys with a TTL. None of the bridge's has one.
func (s Server) VolatilePolicy() bool { return strings.HasPrefix(s.EvictionPolicy, "volatile-") }

// EvictedSince counts the keys evicted since an earlier look that may have been the bridge's. Under
// noeviction, the count rises only if the policy was changed and changed back between the looks.
func (s Server) EvictedSince(before Server) int64 {
	othersOnly := (s.VolatilePolicy() || before.VolatilePolicy()) && !s.UnsafePolicy() && !before.UnsafePolicy()
	if before.EvictionPolicy == "" || before.RunID != s.RunID || othersOnly {
		return 0
	}
	return max(0, s.EvictedKeys-before.EvictedKeys)
}

// TooOld reports whether the server is known to lack script flags.
func (s Server) TooOld() bool {
	major, _, _ := strings.Cut(s.Version, ".")
	n, err := strconv.Atoi(major)
	return err == nil && n < 7
}
