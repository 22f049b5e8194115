package statetopic

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// Manifest describes one snapshot of a shard. It is written before the first chunk, and again after the last.
type Manifest struct {
	Shard int    `json:"-"`
	ID    string `json:"-"`
	// Flaw is why the snapshot cannot be used, or empty.
	Flaw string `json:"-"`
	// ended is the offset of the manifest's latest record.
	ended int64

	// Began is the offset of the manifest's first record, by which snapshots are ordered.
	Began int64 `json:"began,omitempty"`
	// Chunks is how many there are or, until there is a Digest, how many there may be.
	Chunks int `json:"chunks"`
	// The chunks lie from the offset From and below To.
	From   int64  `json:"from,omitempty"`
	To     int64  `json:"to,omitempty"`
	Digest string `json:"digest,omitempty"`
	Contents
}

// Contents describes the shard as the snapshot found it.
type Contents struct {
	At      int64 `json:"at,omitempty"`
	Entries int64 `json:"entries,omitempty"`
	Horizon int64 `json:"horizon,omitempty"`
	// Changed means that the snapshot before this one differs from it.
	Changed     bool                              `json:"changed,omitempty"`
	Checkpoints map[entry.Source]shard.Checkpoint `json:"checkpoints,omitempty"`
	Journal     shard.JournalPosition             `json:"journal,omitzero"`
}

func (m Manifest) key() string { return fmt.Sprintf("%s%d/%s", manifestPrefix, m.Shard, m.ID) }

func (m Manifest) chunkKey(number int) string {
	return fmt.Sprintf("%s%d/%s/%d", chunkPrefix, m.Shard, m.ID, number)
}

func (m Manifest) chunkPartition() int32 { return firstChunkPartition + int32(m.Shard)%chunkPartitions }

// seal ends the digest of the chunks with the contents, so that it vouches for both.
func (m Manifest) seal(chunks *xxhash.Digest) string {
	_ = json.NewEncoder(chunks).Encode(m.Contents) // texts and numbers cannot fail
	return strconv.FormatUint(chunks.Sum64(), 36)
}

// parseManifest reports false for a key that is not a manifest's.
func parseManifest(key string, value []byte, offset int64) (m Manifest, ok bool) {
	name, isManifest := strings.CutPrefix(key, manifestPrefix)
	number, id, _ := strings.Cut(name, "/")
	n, err := strconv.Atoi(number)
	if !isManifest || err != nil || n < 0 || n >= entry.Shards {
		return m, false
	}
	if _, body, ours := unwrap(value); !ours || json.Unmarshal(body, &m) != nil || m.Chunks < 0 || m.Chunks > maxChunks {
		m = Manifest{Flaw: "its manifest is damaged"}
	} else if m.Digest == "" {
		m.Flaw = "it was never finished"
	}
	m.Shard, m.ID, m.ended, m.Began = n, id, offset, cmp.Or(m.Began, offset)
	return m, true
}

// Snapshots are those of one shard, from the newest.
type Snapshots []Manifest

// order sorts the snapshots, and finds those that another owner of the shard overtook.
func (s Snapshots) order() {
	slices.SortFunc(s, func(a, b Manifest) int { return cmp.Compare(b.Began, a.Began) })
	for i := 1; i < len(s); i++ {
		if s[i].Flaw == "" && s[i-1].Began < s[i].ended {
			s[i].Flaw = "its writer had lost the shard before it finished"
		}
	}
}

// Newest returns the newest that has no known flaw, or the zero value.
func (s Snapshots) Newest() Manifest {
	if at := slices.IndexFunc(s, func(m Manifest) bool { return m.Flaw == "" }); at >= 0 {
		return s[at]
	}
	return Manifest{}
}
