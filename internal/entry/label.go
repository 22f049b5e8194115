package entry

import "strings"

// The tombstones that a shard keeps under ids of its own, besides windows.
const (
	labelsTombstone = "l"
	ensuresShield   = "e"
)

// LabelID returns the id of the tombstone that a cancel-all leaves in a shard.
func LabelID(shard int, label string) string { return ownTag(shard) + labelsTombstone + label }

// IsLabelID reports whether a shard's id is such a tombstone's.
func IsLabelID(shard int, id string) bool {
	return strings.HasPrefix(id, ownTag(shard)) && strings.HasPrefix(id[len(ownTag(shard)):], labelsTombstone)
}

// ShieldID returns the id of the tombstone that an ignored ensure leaves. It keeps an
// older cancel, which another partition has yet to give, from the id's schedule.
func ShieldID(id string) string { return ownTag(ShardOf(id)) + ensuresShield + id }

// EachLabel returns the entry's labels.
func (e *Entry) EachLabel() []string {
	if e.Labels == "" {
		return nil
	}
	return strings.Split(e.Labels, ",")
}
