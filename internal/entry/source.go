package entry

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// MaxPartitions is how many partitions of one request topic a Source can name.
const MaxPartitions = 1 << 16

// TopicTag is a digest of Kafka's topic id. Offsets alone cannot tell a
// recreated topic from a replay.
type TopicTag [5]byte

// TagOf returns the tag of a Kafka topic id.
func TagOf(topicID [16]byte) TopicTag {
	return TopicTag(binary.BigEndian.AppendUint64(nil, xxhash.Sum64(topicID[:])))
}

func (t TopicTag) String() string { return base64.RawURLEncoding.EncodeToString(t[:]) }

// Source is a request partition.
type Source struct {
	Topic     TopicTag
	Partition uint16
}

func (s Source) String() string { return string(s.appendText(nil)) }

// MarshalText lets a Source be a key in JSON.
func (s Source) MarshalText() ([]byte, error) { return s.appendText(nil), nil }

// UnmarshalText is the inverse of MarshalText.
func (s *Source) UnmarshalText(text []byte) (err error) {
	*s, err = ParseSource(string(text))
	return err
}

// ParseSource is the inverse of String.
func ParseSource(text string) (Source, error) {
	tagText, partitionText, _ := strings.Cut(text, ".")
	tag, tagErr := base64.RawURLEncoding.DecodeString(tagText)
	partition, err := strconv.ParseUint(partitionText, 10, 16)
	if tagErr != nil || err != nil || len(tag) != len(TopicTag{}) {
		return Source{}, fmt.Errorf("%q does not name a request partition", text)
	}
	return Source{TopicTag(tag), uint16(partition)}, nil
}

func (s Source) appendText(dst []byte) []byte {
	dst = append(base64.RawURLEncoding.AppendEncode(dst, s.Topic[:]), '.')
	return strconv.AppendUint(dst, uint64(s.Partition), 10)
}

func (s Source) append(dst []byte) []byte {
	return binary.BigEndian.AppendUint16(append(dst, s.Topic[:]...), s.Partition)
}

func (s Source) digest() byte { return s.Topic[0] + byte(s.Partition) }

// OpaqueID names a request that has no id. Its {tag} keeps a partition's
// requests on one shard, and so in order. Its last part tells apart two records
// that had the same offset because Kafka truncated the log between them.
func (s Source) OpaqueID(offset, timestamp int64) string {
	const threeDigits = 36 * 36 * 36
	id := s.appendText(append(make([]byte, 0, 48), "{~"...))
	id = append(strconv.AppendInt(append(id, '}'), offset, 36), '.')
	return string(strconv.AppendInt(id, max(timestamp, 0)%threeDigits, 36))
}

// Shards is how many independent parts the store has.
const Shards = 16

// OrderTag returns an id's {tag}. Ids that share one are delivered in order.
func OrderTag(id string) (tag string, tagged bool) {
	_, rest, _ := strings.Cut(id, "{")
	if tag, _, closed := strings.Cut(rest, "}"); closed && tag != "" {
		return tag, true
	}
	return "", false
}

// ShardOf picks an id's shard, by its {tag} if it has one.
func ShardOf(id string) int {
	if tag, tagged := OrderTag(id); tagged {
		id = tag
	}
	// Opaque ids are dealt out by partition: hashing 16 partitions onto 16
	// shards would leave a third of the shards idle.
	var turn uint64
	if strings.HasPrefix(id, "~") {
		topic, partition, _ := strings.Cut(id, ".")
		if number, err := strconv.ParseUint(partition, 10, 16); err == nil {
			id, turn = topic, number
		}
	}
	return int((xxhash.Sum64String(id) + turn) % Shards)
}
