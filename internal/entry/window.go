package entry

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"

	"github.com/delaybridge/delaybridge/internal/parse/resume"
)

// A window of delay-unique-for is stored beside its id as a cancel's tombstone, with the version of
// the request that opened it and its end for a timestamp. So it expires, and is copied, as any other.

const (
	producersWindow = "u"
	importsWindow   = "i"
	windowBytes     = routeAt + uint48Bytes
)

// WindowID returns the id under which id's window is stored, in id's shard.
func WindowID(id string) string { return ownTag(ShardOf(id)) + producersWindow + id }

// ImportWindowID is WindowID for an imported request. It has a window for each origin, so that an
// import shuts out neither the id's producers nor a later export's newer request.
func ImportWindowID(id string, origin resume.Origin) string {
	const digestBytes = 12
	name := binary.BigEndian.AppendUint64(make([]byte, 0, 128), uint64(origin.Requested))
	digest := sha256.Sum256(append(append(append(name, origin.Source...), ' '), id...))
	return ownTag(ShardOf(id)) + importsWindow + string(digest[:digestBytes])
}

// WindowOf is the inverse of WindowID. It reports false for anything else that the shard holds.
func WindowOf(shard int, storedID string) (id string, isWindow bool) {
	return strings.CutPrefix(storedID, ownTag(shard)+producersWindow)
}

// ownTag is a {tag} of another shard, so no producer's id in this one starts with it.
func ownTag(shard int) string {
	if shard == ShardOf("{w}") {
		return "{W}"
	}
	return "{w}"
}

// Window returns the bytes of the window that the entry's request opens. If the request may open it
// alone, replacing nothing, it has a size class of 0.
func (e *Entry) Window(end int64, alone bool) []byte {
	window := Entry{Kind: Cancel, Source: e.Source, Offset: e.Offset, Arrival: e.Arrival, Timestamp: min(end, MaxTimestamp)}
	data := window.Append(make([]byte, 0, windowBytes), Route{})
	if alone {
		data[sourceAt-1] = 0
	}
	return data
}

// OpenedAlone reports whether a shard's record is a producer's window whose request may have replaced nothing.
// Such a window says nothing of what the requests before it did, so a replay of those needs the one before it.
func OpenedAlone(shard int, storedID, data string) bool {
	_, isWindow := WindowOf(shard, storedID)
	return isWindow && len(data) >= windowBytes && data[sourceAt-1] == 0
}
