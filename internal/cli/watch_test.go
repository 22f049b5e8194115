package cli

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/dev/embedded"
	"github.com/delaybridge/delaybridge/internal/parse/files"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestWatchWaitsForItsTopicAndEndsCleanlyOnASignal(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	topic := env.Topic("later")
	watch := kit.Spawn(t, env.Vars, "watch", topic, "--last", "0")
	watch.AwaitLog("does not exist yet")
	if env.HasTopic(topic) {
		t.Fatal("watch created the topic")
	}
	env.CreateTopic(topic, 3, nil)
	env.Produce(&kgo.Record{Topic: topic, Partition: 2, Value: []byte(`{"plain": "é"}`)})
	watch.AwaitLog(`value    {"plain": "é"}`)
	watch.Stop()
}

func TestWatchGoesOnWhenItsBrokerReturnsAsAnotherCluster(t *testing.T) {
	t.Parallel()
	addr := kit.FreeAddr(t)
	start := func(id string) *embedded.Kafka {
		cluster := kit.StartNamedKafka(t, addr, id, kfake.SeedTopics(1, "orders"))
		kit.New(t, kit.WithKafka(addr), kit.WithoutTopics()).Produce(&kgo.Record{Topic: "orders", Value: []byte(id)})
		return cluster
	}
	first := start("first")
	watch := kit.Spawn(t, kit.Vars{"BRIDGE_KAFKA_BROKERS": addr}, "watch", "orders")
	watch.AwaitLog("value    first")
	first.Close()
	start("second")
	watch.AwaitLog("value    second")
	watch.Stop()
}

func TestWatchStartsWithTheLatestRecords(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	var records []*kgo.Record
	for i := range 30 {
		records = append(records, &kgo.Record{Topic: env.Target, Value: []byte(strconv.Itoa(i))})
	}
	env.Produce(records...)
	for want, args := range map[string][]string{"10": nil, "29": {"--last", "1"}, "0": {"--from-beginning"}} {
		got := kit.Run(t, env.Vars, "", kit.Binary(t), append([]string{"watch", env.Target, "--count", "1"}, args...)...)
		if got.ExitCode != 0 || !strings.HasSuffix(got.Stdout, "value    "+want+"\n") || strings.Contains(got.Stderr, "older") == (want == "0") {
			t.Errorf("watch %q: %+v", args, got)
		}
	}
}

func TestWatchPrintsBytesSafelyAndExactly(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	headers := []kgo.RecordHeader{{Key: "a\nb", Value: []byte("null")}, {Key: "c"}, {Key: "d", Value: []byte("\u202e")}}
	env.Produce(&kgo.Record{Topic: env.Target, Key: []byte{}, Value: []byte("\x1b[2J\xff"), Headers: headers})

	_, text, _ := strings.Cut(kit.Run(t, env.Vars, "", kit.Binary(t), "watch", env.Target, "--count", "1").Stdout, "\n")
	if want := `  key      ""
  value    "\x1b[2J\xff"
  header   "a\nb": "null"
  header   c: null
  header   d: "\u202e"
`; text != want {
		t.Errorf("got\n%swant\n%s", text, want)
	}

	var got watchedRecord
	line := kit.Run(t, env.Vars, "", kit.Binary(t), "watch", env.Target, "--count", "1", "--json").Stdout
	if err := json.Unmarshal([]byte(line), &got); err != nil {
		t.Fatal(err)
	}
	want := watchedRecord{Topic: env.Target, Timestamp: got.Timestamp, Key: files.Bytes{}, Value: files.Bytes("\x1b[2J\xff")}
	for _, header := range headers {
		want.Headers = append(want.Headers, watchedHeader{files.Bytes(header.Key), header.Value})
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("--json printed %s", line)
	}
}
