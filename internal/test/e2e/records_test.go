package e2e

import (
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

func headerNames(headers []kgo.RecordHeader) []string {
	var names []string
	for _, header := range headers {
		names = append(names, header.Key)
	}
	return names
}

func TestNullEmptyAndBinaryBytesArriveUnchanged(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	inprocess.Start(env)
	everyByte := make([]byte, 256)
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	kinds := [][]byte{nil, {}, everyByte}
	ownHeaders := []kgo.RecordHeader{
		{Key: "null"}, {Key: "empty", Value: []byte{}}, {Key: "binary", Value: everyByte},
		{Key: "twice", Value: []byte("b")}, {Key: "twice", Value: []byte("a")}, {Key: "", Value: []byte("no name")},
	}
	var requests []*kgo.Record
	for _, key := range kinds {
		for _, value := range kinds {
			delayHeaders := kit.Headers("delay-target", env.Target, "delay-for", "0")
			headers := slices.Concat(ownHeaders[:2], delayHeaders, ownHeaders[2:])
			requests = append(requests, &kgo.Record{Topic: env.Requests, Key: key, Value: value, Headers: headers})
		}
	}
	env.Produce(requests...)

	got := finalRecords(t, env, env.Target)
	if len(got) != len(requests) {
		t.Fatalf("got %d deliveries of %d", len(got), len(requests))
	}
	for i, request := range requests {
		// DeepEqual tells nil from empty, which bytes.Equal does not.
		if !reflect.DeepEqual(got[i].Key, request.Key) || !reflect.DeepEqual(got[i].Value, request.Value) {
			t.Errorf("sent key %#v and value %#v, got %#v and %#v", request.Key, request.Value, got[i].Key, got[i].Value)
		}
		if !reflect.DeepEqual(got[i].Headers[:len(ownHeaders)], ownHeaders) {
			t.Errorf("got headers %#v", got[i].Headers)
		}
	}
}

func TestADeliveryNamesItsScheduleAndItsSource(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	inprocess.Start(env)
	named := kit.OnPartition(3, env.Request("named", "delay-id", "order/42 \xff", "delay-until", "1706933106789"))
	env.Produce(named, env.Request("first unnamed", "delay-for", "0"), env.Request("second unnamed", "delay-for", "0"))
	target := env.Collect(env.Target)

	want := kit.Headers("delayed-id", "order/42 \xff", "delayed-due", "1706933106789", "delayed-run", "1", "delayed-source", env.Requests+"/3/0")
	got := target.AwaitValue("named")
	if !reflect.DeepEqual(got.Headers, want) {
		t.Errorf("got headers %q, want %q", got.Headers, want)
	}
	if got.Timestamp.Before(named.Timestamp) {
		t.Errorf("stamped %v, which is not the time of delivery", got.Timestamp)
	}
	first, second := target.AwaitValue("first unnamed").Header("delayed-id"), target.AwaitValue("second unnamed").Header("delayed-id")
	if first == "" || first == second {
		t.Errorf("got the opaque ids %q and %q", first, second)
	}
}

func TestADeliveryFedBackAsARetryGathersNoHeaders(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithRequestConfig(kit.TopicConfig{"message.timestamp.type": "CreateTime"}))
	inprocess.Start(env)
	target := env.Collect(env.Target)
	carried := kit.Headers("trace", "abc")
	for attempt := 1; attempt <= 50; attempt++ {
		request := env.Request("job", "delay-for", fmt.Sprintf("%dms", attempt))
		request.Headers = slices.Concat(carried, request.Headers)
		env.Produce(request)

		got := target.Await(attempt)[attempt-1]
		if names := headerNames(got.Headers); !slices.Equal(names, []string{"trace", "delayed-id", "delayed-due", "delayed-run", "delayed-source"}) {
			t.Fatalf("attempt %d has the headers %q", attempt, names)
		}
		if want := request.Timestamp.UnixMilli() + int64(attempt); got.Due().UnixMilli() != want || got.Header("delayed-source") != kit.SourceOf(request) {
			t.Fatalf("attempt %d has the headers %q, want it due at %d", attempt, got.Headers, want)
		}
		carried = got.Headers
	}
}

func TestEveryCodecIsReadAndWritten(t *testing.T) {
	t.Parallel()
	for name, codec := range map[string]kgo.CompressionCodec{
		"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := kit.New(t, kit.WithVars(kit.Vars{"BRIDGE_COMPRESSION": name}))
			inprocess.Start(env)
			values := numbered(strings.Repeat("compressible ", 200), 100)
			var requests []*kgo.Record
			for _, value := range values {
				requests = append(requests, env.Request(value, "delay-for", "0"))
			}
			env.ProduceWith(env.NewClient(kgo.ProducerBatchCompression(codec)), requests...)

			got := finalRecords(t, env, env.Target)
			expectValues(t, got, values...)
			sentAs := env.Collect(env.Requests).Await(1)[0].Attrs.CompressionType()
			if deliveredAs := got[0].Attrs.CompressionType(); sentAs == 0 || deliveredAs != sentAs {
				t.Errorf("sent with codec %d, delivered with codec %d", sentAs, deliveredAs)
			}
		})
	}
}

func TestKeysLandWhereTheChosenClientWouldPutThem(t *testing.T) {
	t.Parallel()
	const partitions = 7
	for name, reference := range map[string]kgo.PartitionerHasher{
		"murmur2": nil, // franz-go's default is Java's
		"crc32":   func(key []byte, n int) int { return int(crc32.ChecksumIEEE(key) % uint32(n)) },
		"fnv1a":   kgo.SaramaCompatHasher(fnv1a),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := kit.New(t, kit.WithVars(kit.Vars{"BRIDGE_PARTITIONER": name}))
			target := env.CreateTopic(env.Topic("wide"), partitions, nil)
			inprocess.Start(env)
			var requests []*kgo.Record
			for _, key := range numbered("key", 200) {
				request := env.Request(key, "delay-target", target, "delay-for", "0")
				request.Key = []byte(key)
				requests = append(requests, request)
			}
			env.Produce(requests...)

			partitioner := kgo.StickyKeyPartitioner(reference).ForTopic(target)
			for _, got := range env.Collect(target).Await(len(requests)) {
				if want := partitioner.Partition(got.Record, partitions); int(got.Partition) != want {
					t.Errorf("%s is on partition %d, want %d", got.Key, got.Partition, want)
				}
			}
		})
	}
}

func fnv1a(key []byte) uint32 {
	hash := fnv.New32a()
	hash.Write(key)
	return hash.Sum32()
}

func TestAnExplicitPartitionOverridesTheKey(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	target := env.CreateTopic(env.Topic("wide"), 3, nil)
	inprocess.Start(env)
	for _, partition := range []string{"0", "1", "2"} {
		request := env.Request(partition, "delay-target", target, "delay-for", "0", "delay-partition", partition)
		request.Key = []byte("one key")
		env.Produce(request)
	}
	for _, got := range env.Collect(target).Await(3) {
		if fmt.Sprint(got.Partition) != string(got.Value) {
			t.Errorf("the record for partition %s is on %d", got.Value, got.Partition)
		}
	}
}
