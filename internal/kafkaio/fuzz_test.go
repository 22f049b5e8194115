package kafkaio

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// FuzzFetchReply covers the framing of batches. FuzzDecodeRecords gets past their checksums.
func FuzzFetchReply(f *testing.F) {
	transactional := func(b *kmsg.RecordBatch) { b.Attributes, b.ProducerID = b.Attributes|transactionalFlag, 7 }
	for _, codec := range codecs {
		f.Add(slices.Concat(batchAt(f, 4, codec, nil, Message{}, Message{Key: []byte("k")}), batchAt(f, 6, codec, transactional, Message{})), int64(7))
	}
	f.Add(make([]byte, 40), int64(0))
	f.Fuzz(func(t *testing.T, batches []byte, abortedProducer int64) {
		const from = 5
		aborted := []kmsg.FetchResponseTopicPartitionAbortedTransaction{{ProducerID: abortedProducer}}
		last := int64(from - 1)
		next, _ := new(Decoder).Decode(&Fetched{from: from, batches: batches, aborted: aborted}, func(r *Record) bool {
			if r.Offset <= last {
				t.Fatalf("offset %d follows %d", r.Offset, last)
			}
			last = r.Offset
			return true
		})
		if next <= last {
			t.Fatalf("the next fetch is at %d, after offset %d was read", next, last)
		}
	})
}
