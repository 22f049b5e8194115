package statetopic

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	partitions = 6
	// controlPartition has only small records, few enough to be read whole.
	controlPartition = 0
	// lettersPartition is apart, since the number of its records has no bound.
	lettersPartition                     = 1
	firstChunkPartition, chunkPartitions = 2, 4

	ownerKey       = "owner"
	markPrefix     = "mark/"
	policyPrefix   = "policy/"
	manifestPrefix = "snapshot/"
	chunkPrefix    = "chunk/"
	letterPrefix   = "letter/"
	rollKey        = "roll"
	// magic starts every value, so that another program's is never taken for a newer format.
	magic = "delaybridge "
)

// owner names a deployment. No two that run on one Kafka cluster have the same group.
type owner struct {
	Group string `json:"group"`
}

// Mark is a copy of a request partition's mark.
type Mark struct {
	// Metadata is that of the offset commit.
	Metadata json.RawMessage `json:"mark"`
	// The rest is a checkpoint at or past all that the mark covers. It shows whether the log is still the same one.
	Offset int64 `json:"offset"`
	Epoch  int32 `json:"epoch"`
	Newest int64 `json:"newest"`
}

// signedMark says whose finished work a mark stands for.
type signedMark struct {
	owner
	Namespace string `json:"namespace"`
	Mark
}

func markKey(source entry.Source) string { return markPrefix + source.String() }

func message[T owner | signedMark | Manifest | shard.Policy | Handling](topic, key string, body T) (kafkaio.Message, error) {
	text, err := json.Marshal(body)
	return kafkaio.Message{Topic: topic, Partition: controlPartition, Key: []byte(key), Value: wrap(text)}, err
}

func wrap(body []byte) []byte {
	return append(fmt.Appendf(nil, "%s%d\n", magic, entry.Format), body...)
}

// unwrap reports false for a value that the bridge did not write.
func unwrap(value []byte) (format int, body []byte, ok bool) {
	rest, ours := bytes.CutPrefix(value, []byte(magic))
	digits, body, _ := bytes.Cut(rest, []byte("\n"))
	format, err := strconv.Atoi(string(digits))
	return format, body, ours && err == nil
}
