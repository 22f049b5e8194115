//go:build chaos

package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// shardTags are the hash tags in the shards' keys, by number.
var shardTags = [...]string{"u0", "qp", "dj", "wz", "d2", "pv", "uh", "iy", "ly", "h9", "uv", "q6", "9s", "qn", "dt", "ha"}

// shardState is what a shard's state hash says of the work on it.
type shardState struct {
	shard int
	// pin is the id of the snapshot that is being taken, and rebuild the token of the rebuild.
	pin, rebuild  string
	loaded, total int
}

func (r *rig) states(shards []int) []shardState {
	states := make([]shardState, len(shards))
	for i, shard := range shards {
		key := fmt.Sprintf("%s:{%s}:state", r.env.Vars["BRIDGE_NAMESPACE"], shardTags[shard])
		var fields struct {
			Pin     string `redis:"pin"`
			Rebuild string `redis:"rebuild"`
			Loaded  string `redis:"loaded"`
		}
		// A Cluster serves nothing for a moment after a node's start.
		kit.Retry(r.t, "Redis to give "+key, func(ctx context.Context) error {
			return r.keys.HMGet(ctx, key, "pin", "rebuild", "loaded").Scan(&fields)
		})
		s := shardState{shard: shard, rebuild: fields.Rebuild}
		s.pin, _, _ = strings.Cut(fields.Pin, " ")
		_, _ = fmt.Sscan(fields.Loaded, &s.loaded, &s.total) // it is absent until the shard loads
		states[i] = s
	}
	return states
}

// shards returns those that the node was last dealt.
func (n *node) shards() []int {
	log := n.Log.String()
	at := strings.LastIndex(log, `"joined the consumer group"`)
	if at < 0 {
		return nil
	}
	var joined struct{ Shards []int }
	if err := json.NewDecoder(strings.NewReader(log[strings.LastIndexByte(log[:at], '\n')+1:])).Decode(&joined); err != nil {
		n.t.Fatalf("read the shards from the log: %v", err)
	}
	return joined.Shards
}
