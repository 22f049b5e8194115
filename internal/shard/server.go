package shard

import (
	"strconv"
	"strings"
)

// Server is what a Redis primary says of itself.
type Server struct {
	Addr           string
	Version        string
	EvictionPolicy string
	MaxMemory      int64
	UsedMemory     int64
	AppendOnlyOff  bool
}

// Evicts reports whether the server may silently drop keys.
func (s Server) Evicts() bool {
	return s.MaxMemory > 0 && s.EvictionPolicy != "" && s.EvictionPolicy != "noeviction"
}

// TooOld reports whether the server is known to lack script flags.
func (s Server) TooOld() bool {
	major, _, _ := strings.Cut(s.Version, ".")
	n, err := strconv.Atoi(major)
	return err == nil && n < 7
}
