package e2e

import (
	"bytes"
	"crypto/rand"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

const (
	largestRecord = 8 << 20
	memoryLimit   = 256 << 20
)

// largeEnv has topics, and a client, that take records far over the bridge's limit.
func largeEnv(t *testing.T, codec kgo.CompressionCodec) (*kit.Env, *kgo.Client) {
	roomy := kit.TopicConfig{"max.message.bytes": strconv.Itoa(40 << 20)}
	env := kit.New(t, kit.WithRequestConfig(roomy))
	env.Target = env.CreateTopic(env.Topic("roomy"), 1, roomy)
	return env, env.NewClient(kgo.ProducerBatchMaxBytes(1<<30), kgo.BrokerMaxWriteBytes(1<<30), kgo.ProducerBatchCompression(codec))
}

// requestOfSize has exactly size bytes of key, value and headers.
func requestOfSize(env *kit.Env, size int, random bool) *kgo.Record {
	record := env.Request("", "delay-for", "0")
	for _, h := range record.Headers {
		size -= len(h.Key) + len(h.Value)
	}
	if record.Value = make([]byte, size); random {
		rand.Read(record.Value)
	}
	return record
}

func checkPeakMemory(t *testing.T, bridge *kit.Process) {
	t.Helper()
	peak := bridge.PeakMemory()
	t.Logf("peak resident memory: %d MiB", peak>>20)
	// The race detector multiplies memory; make test-faults runs without it.
	if peak > memoryLimit && !kit.RaceDetector() {
		t.Errorf("the bridge took %d MiB", peak>>20)
	}
}

func TestLargestRecordIsDeliveredAndLargerOnesAreRefused(t *testing.T) {
	env, client := largeEnv(t, kgo.ZstdCompression())
	bridge := env.Spawn()
	largest := requestOfSize(env, largestRecord, true)
	refused := []*kgo.Record{
		requestOfSize(env, largestRecord+1, true),
		requestOfSize(env, 30<<20, true),
		requestOfSize(env, 100<<20, false), // a few kilobytes that inflate
	}
	for _, record := range append(refused, largest) {
		env.ProduceWith(client, record)
	}

	if got := env.Collect(env.Target).Await(1); !bytes.Equal(got[0].Value, largest.Value) {
		t.Errorf("got a value of %d bytes, want the %d that were sent", len(got[0].Value), len(largest.Value))
	}
	for i, letter := range env.Collect(env.DeadLetters).Await(len(refused)) {
		if letter.Header("delayed-source") != kit.SourceOf(refused[i]) || letter.Header("delayed-error-code") != "over-limit" ||
			letter.Header("delay-for") != "0" || letter.Value != nil || !strings.Contains(letter.Header("delayed-error"), "without its value") {
			t.Errorf("letter %d has %d bytes and the headers %s", i, len(letter.Value), letter.Headers)
		}
	}
	checkPeakMemory(t, bridge)
}

func TestBacklogOfLargeRecordsIsDeliveredInBoundedMemory(t *testing.T) {
	env, client := largeEnv(t, kgo.NoCompression())
	count := 48 // 384 MiB, half as much again as the bridge may hold
	if kit.RaceDetector() {
		count = 8 // memory is not checked then, and every byte is slow
	}
	record := requestOfSize(env, largestRecord-64, true)
	for i := range count {
		named := *record
		named.Partition, named.Headers = int32(i%4), append(kit.Headers("delay-id", strconv.Itoa(i)), record.Headers...)
		env.ProduceWith(client, &named)
	}

	bridge := env.Spawn()
	kit.Eventually(t, "all deliveries", func() bool { return env.EndOffsets(env.Target)[0] == int64(count) })
	checkPeakMemory(t, bridge)
}
