//go:build chaos

package chaos

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// manifests follows the snapshots that the state topic has, as package statetopic describes them.
type manifests struct {
	mu   sync.Mutex
	byID map[string]manifest
}

type manifest struct {
	shard int
	// Digest is empty until the snapshot is whole.
	Digest      string              `json:"digest"`
	Checkpoints map[string][4]int64 `json:"checkpoints"`
}

func followManifests(t *testing.T, env *kit.Env) *manifests {
	all := &manifests{byID: make(map[string]manifest)}
	topic := env.Requests + ".state"
	env.EndOffsets(topic) // which waits for the bridge to create it
	follow(t, env, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().AtStart()}}), func(record *kgo.Record) {
		if err := all.apply(record); err != nil {
			t.Errorf("read the manifest %s: %v", record.Key, err)
		}
	})
	return all
}

func (all *manifests) apply(record *kgo.Record) (err error) {
	name, isManifest := strings.CutPrefix(string(record.Key), "snapshot/")
	if !isManifest {
		return nil
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	shard, id, _ := strings.Cut(name, "/")
	if record.Value == nil {
		delete(all.byID, id)
		return nil
	}
	var m manifest
	if m.shard, err = strconv.Atoi(shard); err != nil {
		return err
	}
	_, body, _ := bytes.Cut(record.Value, []byte("\n"))
	err = json.Unmarshal(body, &m)
	all.byID[id] = m
	return err
}

// unfinished reports whether a snapshot has begun and is not whole.
func (all *manifests) unfinished(id string) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	m, begun := all.byID[id]
	return begun && m.Digest == ""
}

// savedBelow returns the offsets from which the oldest whole snapshot of any shard would replay.
// They are 0 unless every shard has two.
func (all *manifests) savedBelow() (below offsets) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for partition := range below {
		below[partition] = math.MaxInt64
	}
	var whole [len(shardTags)]int
	for _, m := range all.byID {
		if m.Digest == "" {
			continue
		}
		whole[m.shard]++
		for partition := range below {
			below[partition] = min(below[partition], m.checkpoint(partition))
		}
	}
	for _, count := range whole {
		if count < 2 {
			return offsets{}
		}
	}
	return below
}

func (m manifest) checkpoint(partition int) int64 {
	for source, checkpoint := range m.Checkpoints {
		if strings.HasSuffix(source, "."+strconv.Itoa(partition)) {
			return checkpoint[0]
		}
	}
	return 0
}
