package delaystore

import (
	"slices"
	"strings"

	"github.com/delaybridge/delaybridge/internal/entry"
)

// hashTags put shard n near the middle of the nth sixteenth of Cluster's slots,
// so that any even split of the slots is an even split of the shards.
var hashTags = [entry.Shards]string{
	"u0", "qp", "dj", "wz", "d2", "pv", "uh", "iy", "ly", "h9", "uv", "q6", "9s", "qn", "dt", "ha",
}

// shardKeys names a shard's keys.
type shardKeys struct {
	prefix string
	// fixed are the first KEYS of every script, in the order that prelude.lua takes them.
	fixed []string
}

func newShardKeys(namespace string, shard int) shardKeys {
	k := shardKeys{prefix: namespace + ":{" + hashTags[shard] + "}:"}
	k.fixed = []string{
		k.state(), k.entries(), k.prefix + "tombstones", k.prefix + "routes", k.heads(), k.prefix + "turns", k.prefix + "aside",
		k.troubles(), k.holds(), k.prefix + "expiries", k.labels(),
	}
	return k
}

func (k shardKeys) state() string    { return k.prefix + "state" }
func (k shardKeys) entries() string  { return k.prefix + "entries" }
func (k shardKeys) heads() string    { return k.prefix + "heads" }
func (k shardKeys) troubles() string { return k.prefix + "troubles" }
func (k shardKeys) holds() string    { return k.prefix + "holds" }
func (k shardKeys) labels() string   { return k.prefix + "labels" }

// These names, which no lane can have, stand for other keys: format 1's sorted sets, and hashes beside the first shard.
const (
	format1Pending = "*pending"
	format1Retries = "*retries"
	policiesHash   = "*policies"
	ratesHash      = "*rates"
	locksHash      = "*locks"
	waitingHash    = "*waiting"
	activityHash   = "*activity"
	repliesHash    = "*replies"
)

func (k shardKeys) named(lane string) string {
	if other, isOther := strings.CutPrefix(lane, "*"); isOther {
		return k.prefix + other
	}
	return k.prefix + "due:" + lane
}

// with returns the fixed keys and then those of the named lanes.
func (k shardKeys) with(lanes []string) []string {
	keys := slices.Grow(slices.Clip(k.fixed), len(lanes))
	for _, lane := range lanes {
		keys = append(keys, k.named(lane))
	}
	return keys
}

// deploymentKey has the first shard's tag, so that it needs no Cluster node that the shards do not.
func deploymentKey(namespace string) string { return namespace + ":{" + hashTags[0] + "}:deployment" }

func throttlesKey(namespace string) string { return namespace + ":{" + hashTags[0] + "}:throttles" }

func topicsKey(namespace string) string { return namespace + ":{" + hashTags[0] + "}:topics" }
