//go:build examples

// Package examples_test runs each example, as docs/recipes.md
// says to, against the bridge on real Kafka.
package examples_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// deliveredValues returns all that the requests sent so far have led to. The
// examples wait 5 s, so a marker that waits longer comes after any of theirs.
func deliveredValues(env *kit.Env) []string {
	env.Produce(env.Request("marker", "delay-for", "6s"))
	target := env.Collect(env.Target)
	target.AwaitValue("marker")
	return slices.DeleteFunc(kit.Values(target.All()), func(value string) bool { return value == "marker" })
}

func TestJavaTimesOutOnlyTheUnpaidOrder(t *testing.T) {
	java := copyExample(t, "java", "mvn")
	java.run("", "mvn -q compile exec:java")
	java.env.Spawn().AwaitReady()
	if got := deliveredValues(java.env); !slices.Equal(got, []string{"order 42 is unpaid"}) {
		t.Errorf("delivered %q", got)
	}
}

func TestSpringRetriesInATopicOfItsOwnAndThenGivesUp(t *testing.T) {
	spring := copyExample(t, "spring", "mvn")
	env := spring.env
	spring.run("", "mvn -q package -Dmaven.test.skip")
	env.Spawn().AwaitReady()
	env.Produce(&kgo.Record{Topic: env.Target, Value: []byte("job-1")}, &kgo.Record{Topic: env.Target, Value: []byte("poison")})
	if got := spring.runUntil("attempt 3: gave up on poison", "java -jar target/worker.jar"); !strings.Contains(got, "attempt 2: done with job-1") {
		t.Errorf("printed\n%s", got)
	}
	for topic, want := range map[string]string{"": "job-1 poison", ".worker.retry": "job-1 poison poison", ".worker.given-up": "poison"} {
		if got := strings.Join(slices.Sorted(slices.Values(kit.Values(env.Collect(env.Target+topic).All()))), " "); got != want {
			t.Errorf("%s%s has %q, want %q", env.Target, topic, got, want)
		}
	}
}

func TestNodeDeliversOnlyTheLastEdit(t *testing.T) {
	node := copyExample(t, "node", "npm")
	node.run("", "npm ci && node debounce.mjs")
	node.env.Spawn().AwaitReady()
	if got := deliveredValues(node.env); !slices.Equal(got, []string{`{"documentId":"doc-7","revision":10}`}) {
		t.Errorf("delivered %q", got)
	}
}

const installPython = "python3 -m venv .venv && .venv/bin/pip install -q -r requirements.txt"

func TestPythonRetriesWithGrowingWaits(t *testing.T) {
	python := copyExample(t, "python", "python3")
	env := python.env
	python.run("", installPython)
	env.Spawn().AwaitReady()
	env.Produce(env.Request("job-1", "delay-for", "0", "trace", "abc"))
	python.runUntil("attempt 3: done with b'job-1'", ".venv/bin/python retry.py")

	requestTimes := make(map[string]time.Time)
	for _, request := range env.Collect(env.Requests).All() {
		requestTimes[kit.SourceOf(request.Record)] = request.Timestamp
	}
	var got []string
	for _, job := range append(env.Collect(env.Target).All(), env.Collect(env.Target+".worker.retry").All()...) {
		wait := job.Due().Sub(requestTimes[job.Header("delayed-source")])
		got = append(got, fmt.Sprintf("%s %s, %d headers", wait, job.Header("trace"), len(job.Headers)))
	}
	if want := []string{"0s abc, 5 headers", "1s abc, 6 headers", "2s abc, 6 headers"}; !slices.Equal(got, want) {
		t.Errorf("attempts = %q, want %q", got, want)
	}
}

func TestPythonDropsADuplicateButNotTheNextOccurrence(t *testing.T) {
	python := copyExample(t, "python", "python3")
	env := python.env
	python.run("", installPython)
	env.Spawn().AwaitReady()
	env.Produce(env.Request("tick", "delay-every", "100ms", "delay-times", "2"))
	first := env.Collect(env.Target).Await(2)[0]
	env.Produce(
		&kgo.Record{Topic: env.Target, Value: first.Value, Headers: first.Headers},
		&kgo.Record{Topic: env.Target, Value: []byte("direct")})

	got := python.runUntil("stored b'direct'", ".venv/bin/python drop_duplicates.py")
	if want := "stored b'tick'\nstored b'tick'\ndropped b'tick'\n"; !strings.Contains(got, want) {
		t.Errorf("printed\n%s", got)
	}
}

func TestKcatSchedulesByTheClocksOfAZone(t *testing.T) {
	kcat := copyExample(t, "kcat", "kcat")
	env := kcat.env
	env.Spawn().AwaitReady()
	kcat.run("", "./daily-reminder.sh")
	// The replacement fires each second of two hours in Kathmandu, which are not those hours in UTC.
	hour := time.Now().In(time.FixedZone("", (5*60+45)*60)).Hour()
	kcat.run("", fmt.Sprintf("./daily-reminder.sh '* * %d,%d * * *' Asia/Kathmandu", hour, (hour+1)%24))

	got := env.Collect(env.Target).Await(2)[1]
	if string(got.Value) != "Time to water the plants" || string(got.Key) != "user-7" || got.Header("delayed-id") != "plants:user-7" {
		t.Errorf("delivered %q with key %q and %q", got.Value, got.Key, got.Headers)
	}
	if letters := env.Collect(env.DeadLetters).All(); len(letters) > 0 {
		t.Errorf("refused: %s", letters[0].Header("delayed-error"))
	}
}

// sampleKeys have every length that the hashes treat differently, and bytes
// with the high bit set, which Java takes as negative.
func sampleKeys() []string {
	random := rand.New(rand.NewPCG(1, 2))
	var keys []string
	for i := range 100 {
		binary := []byte{byte(0x80 + i)}
		for range i % 9 {
			binary = append(binary, byte('A'+random.IntN(190)))
		}
		keys = append(keys, "order-"+strconv.Itoa(i), string(binary))
	}
	return keys
}

func checkPlacement(t *testing.T, client example, partitioner string, keys []string, placeKeys func(topic string)) {
	t.Helper()
	env := client.env
	const partitions = 12
	direct, delayed := env.CreateTopic(env.Topic("direct"), partitions, nil), env.CreateTopic(env.Topic("delayed"), partitions, nil)
	placeKeys(direct)
	env.Spawn(kit.Vars{"BRIDGE_PARTITIONER": partitioner}).AwaitReady()
	var requests []*kgo.Record
	for _, key := range keys {
		request := env.Request("", "delay-for", "0", "delay-target", delayed)
		request.Key = append([]byte{}, key...)
		requests = append(requests, request)
	}
	env.Produce(requests...)

	placement := func(topic string) map[string]int32 {
		placed := make(map[string]int32)
		for _, record := range env.Collect(topic).Await(len(keys)) {
			placed[string(record.Key)] = record.Partition
		}
		return placed
	}
	if got, want := placement(delayed), placement(direct); len(want) != len(keys) || !maps.Equal(got, want) {
		t.Errorf("the bridge placed %v\nthe client placed %v", got, want)
	}
}

func TestKeysLandWhereJavaPutsThem(t *testing.T) {
	java, keys := copyExample(t, "java", "mvn"), append(sampleKeys(), "")
	checkPlacement(t, java, "murmur2", keys, func(topic string) {
		java.add("testdata/PlaceKeys.java", "src/main/java/PlaceKeys.java")
		java.vars["TARGET_TOPIC"] = topic
		java.run(strings.Join(keys, "\n")+"\n", "mvn -q compile exec:java -Dexec.mainClass=PlaceKeys")
	})
}

func TestKeysLandWhereLibrdkafkaPutsThemUnderCRC32(t *testing.T) {
	kcat, keys := copyExample(t, "kcat", "kcat"), sampleKeys()
	checkPlacement(t, kcat, "crc32", keys, func(topic string) {
		kcat.vars["TARGET_TOPIC"] = topic
		kcat.run(strings.Join(keys, ":x\n")+":x\n", `kcat -P -b "$BRIDGE_KAFKA_BROKERS" -t "$TARGET_TOPIC" -K :`)
	})
}
