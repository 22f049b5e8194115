package delaystore

import "github.com/delaybridge/delaybridge/internal/entry"

// hashTags put shard n near the middle of the nth sixteenth of Cluster's slots,
// so that any even split of the slots is an even split of the shards.
var hashTags = [entry.Shards]string{
	"u0", "qp", "dj", "wz", "d2", "pv", "uh", "iy", "ly", "h9", "uv", "q6", "9s", "qn", "dt", "ha",
}

// Positions in a shard's keys. Every script takes all of them, in this order.
const (
	stateKey = iota
	pendingKey
	entriesKey
	tombstonesKey
	retriesKey
	routesKey
)

func shardKeys(namespace string, shard int) []string {
	prefix := namespace + ":{" + hashTags[shard] + "}:"
	return []string{
		stateKey:      prefix + "state",
		pendingKey:    prefix + "pending",
		entriesKey:    prefix + "entries",
		tombstonesKey: prefix + "tombstones",
		retriesKey:    prefix + "retries",
		routesKey:     prefix + "routes",
	}
}
