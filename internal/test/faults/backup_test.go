package faults

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// bridgeSays runs a command, and fails unless it has the status and says each of the texts.
func (r *rig) bridgeSays(stdin, command string, status int, texts ...string) kit.Outcome {
	r.t.Helper()
	got := kit.Run(r.t, r.Vars, stdin, kit.Binary(r.t), strings.Fields(command)...)
	if got.ExitCode != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(got.Stdout+got.Stderr, text) }) {
		r.t.Fatalf("%s: want status %d and %q, got %d\n%.2000s\n%.2000s", command, status, texts, got.ExitCode, got.Stdout, got.Stderr)
	}
	return got
}

func (r *rig) export(texts ...string) string {
	r.t.Helper()
	return r.bridgeSays("", "export", 0, texts...).Stdout
}

// wantPending goes by an export, which waits for intake. It waits for what is being delivered.
func (r *rig) wantPending(values ...string) {
	r.t.Helper()
	var file string
	kit.Eventually(r.t, fmt.Sprint("an export of ", len(values)), func() bool {
		file = r.export()
		return strings.Count(file, `"kind":"schedule"`) <= len(values)
	})
	for _, value := range values {
		if !strings.Contains(file, `"value":"`+value+`"}`) {
			r.t.Fatalf("%q is not pending:\n%s", value, file)
		}
	}
}

// The steps are those of docs/backup.md.
func TestAMoveToAnotherKafkaClusterLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	old := newRig(t)
	moved := old.on(otherKafka(t))
	moved.Vars["BRIDGE_NAMESPACE"] += "-moved"
	schedules := old.CreateTopic(old.Topic("schedules"), 1, nil)
	old.Vars["BRIDGE_ETF1_TOPICS"] = schedules
	moved.CreateTopic(moved.Target, 1, nil)
	// What goes there stays pending, since only the new cluster has the topic.
	late := moved.CreateTopic(old.Topic("late"), 2, nil)
	moved.start()
	first := old.start()

	due := time.Now().Truncate(time.Second)
	var ordered []*kgo.Record
	for _, value := range family("ordered", 300) {
		record := old.Request(value, "delay-target", late, "delay-until", kit.Millis(due), "delay-partition", "1", "\xff", "\x00", "empty", "")
		record.Key, record.Headers = []byte{}, append(record.Headers, kgo.RecordHeader{Key: "null"})
		ordered = append(ordered, record)
	}
	legacy := &kgo.Record{Topic: schedules, Key: []byte("legacy"), Value: []byte("legacy"), Timestamp: due.Add(-time.Hour),
		Headers: kit.Headers("scheduler-epoch", strconv.FormatInt(due.Unix(), 10), "scheduler-target-topic", late, "delay-own", "kept")}
	loop := old.named("loop", "delay-every", "100ms", "delay-missed", "all")
	outbox := func(r *rig) *kgo.Record { return r.named("outbox", "delay-for", "1h", "delay-unique-for", "1h") }
	old.Produce(append(ordered, legacy, loop, outbox(old), old.Cancel("outbox"), old.named("cancelled", "delay-for", "1h"), old.named("replaced", "delay-for", "1h"))...)
	old.Collect(old.Target).Await(2)
	old.AwaitCommitted(old.Requests, schedules)
	first.Stop()

	file := kit.WriteFile(t, []byte(old.export("Exported 304 schedules, 1 window")))
	moved.bridgeSays("", "import "+file, 0, "Imported 304 schedules, 1 window")
	moved.Collect(moved.Target).Await(2)
	moved.Produce(outbox(moved), moved.Cancel("loop"), moved.Cancel("cancelled"), moved.Request("new", "delay-id", "replaced", "delay-for", "1h"))
	moved.wantPending("new")

	runs := slices.Concat(old.Collect(old.Target).All(), moved.Collect(moved.Target).All())
	for i, d := range runs {
		if d.Run() != i+1 || d.Due().Sub(runs[0].Due()) != time.Duration(i)*100*time.Millisecond || d.Header("delayed-source") != kit.SourceOf(loop) {
			t.Fatalf("occurrence %d of the loop has %q", i+1, d.Headers)
		}
	}
	got := moved.Collect(late).All()
	at := slices.IndexFunc(got, func(d kit.Delivery) bool { return string(d.Value) == "legacy" })
	if d := got[at]; d.Header("scheduler-topic") != schedules || d.Header("delay-own") != "kept" || d.Key != nil ||
		d.Header("scheduler-timestamp") != strconv.FormatInt(legacy.Timestamp.Unix(), 10) {
		t.Errorf("the etf1 message has %q", d.Headers)
	}
	if got = slices.Delete(slices.Clone(got), at, at+1); !slices.Equal(kit.Values(got), family("ordered", 300)) {
		t.Fatalf("got %q", kit.Values(got))
	}
	for i, d := range got {
		if d.Partition != 1 || d.Key == nil || !d.Due().Equal(due) || d.Header("delayed-source") != kit.SourceOf(ordered[i]) ||
			!strings.HasPrefix(d.Header("delayed-id"), "{~") || !reflect.DeepEqual(d.Headers[:len(d.Headers)-4], ordered[i].Headers[4:]) {
			t.Fatalf("%s arrived on partition %d with %#v and %q", d.Value, d.Partition, d.Key, d.Headers)
		}
	}
}

func TestABackupIsRestoredOnceHoweverOftenItIsImported(t *testing.T) {
	t.Parallel()
	lost := newRig(t)
	r, redis := newRigWithRedis(t, nil)
	lost.start()
	bridge := r.start()
	late := lost.Topic("late")
	later := func(r *rig, id, value string) *kgo.Record { return r.Request(value, "delay-id", id, "delay-for", "1h") }
	r.Produce(later(r, "older here", "stale"))
	lost.Produce(lost.named("overdue", "delay-for", "0", "delay-target", late), later(lost, "kept", "kept"), later(lost, "cancelled", "cancelled"),
		later(lost, "older here", "from the file"), later(lost, "newer here", "stale"), later(lost, "cancelled here", "stale"), later(lost, "sent here", "stale"))
	file := strings.ReplaceAll(lost.export("Exported 7 schedules"), late, r.Target)

	r.Produce(later(r, "newer here", "newer"), r.Cancel("cancelled here"), later(r, "sent here", "sent"))
	r.bridgeSays(file, "import -", 0, "Imported 4 schedules", "Overdue, so delivered at once: 1", "a later request here: 3")
	r.Produce(r.Cancel("cancelled"), r.Request("sent", "delay-id", "sent here", "delay-for", "0"))
	r.wantPending("kept", "from the file", "newer")

	r.awaitFinished(time.Now())
	bridge.Stop()
	redis.Do("flushall")
	r.start()
	r.awaitFinished(time.Now())
	r.bridgeSays(file, "import -", 0, "Imported 0 schedules", "imported already: 7")
	// The same requests once more, as from an import that ran at the same time.
	for _, d := range r.Collect(r.Requests).All() {
		if d.Header("delay-resume") != "" {
			r.Produce(&kgo.Record{Topic: d.Topic, Partition: d.Partition, Value: d.Value, Headers: d.Headers})
		}
	}
	r.wantPending("kept", "from the file", "newer")
	r.wantOnce(r.Collect(r.Target).All(), []string{"overdue", "sent"})
}

func TestADeploymentTakesItsOwnExportOnlyToReviveWhatIsGone(t *testing.T) {
	t.Parallel()
	r := newRig(t, kit.WithVars(kit.Vars{"BRIDGE_TOMBSTONE_TTL": "1s"}))
	r.start()
	r.Produce(r.named("gone", "delay-for", "1h"), r.Request("opaque", "delay-for", "1h"))
	file := r.export()
	r.Produce(r.Cancel("gone"))
	r.wantPending("opaque")
	kit.Eventually(t, "the cancel to be forgotten", func() bool {
		return strings.Contains(r.bridgeSays("", "stats --json", 0).Stdout, `"tombstones":0`)
	})

	r.bridgeSays(file, "import -", 2, "exported from this deployment", "--revive")
	r.wantPending("opaque")
	r.bridgeSays(file, "import --revive -", 0, "Imported 1 schedule", "request here: 1")
	r.wantPending("gone", "opaque")
}

func TestAnImportNamesWhatItCannotTakeAndGoesOn(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start()
	line := func(id, target, value string) string {
		return fmt.Sprintf(`{"kind":"schedule","id":%q,"target":%q,"due":%q,"source":"r/0/1","requested":"2024-01-15T12:00:00Z","value":%q}`+"\n",
			id, target, time.Now().Add(time.Hour).Format(time.RFC3339), value)
	}
	file := `{"kind":"export","format":1}` + "\n" + line("denied", r.Requests, "") + line("large", r.Target, strings.Repeat("x", 2<<20)) + line("a", r.Target, "good") +
		`{"kind":"letter","id":"b","source":"r/0/2","requested":"2024-01-15T12:00:00Z","headers":[{"name":"delay-for","value":"30"}],"value":"letter"}` + "\n" +
		`{"kind":"window","id":"c","until":"2024-01-15T12:00:00Z"}` + "\n"

	r.bridgeSays(strings.Replace(file, `"format":1`, `"format":2`, 1), "import -", 1, "has format 2")
	r.wantPending()
	r.bridgeSays(file+`{"kind":"end"}`, "import -", 1, "line 2: target-denied", "line 3: the record is too large", "2 bad lines", "1 schedule, 1 dead letter", "have ended: 1")
	r.bridgeSays(file, "import -", 1, "cut short")
	r.wantPending("good")
	if letter := r.Collect(r.DeadLetters).AwaitValue("letter"); !reflect.DeepEqual(letter.Headers, kit.Headers("delay-for", "30")) {
		t.Errorf("the letter has %q", letter.Headers)
	}
}

func TestAnExportIsRefusedWhileRedisLacksSomething(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil)
	bridge := r.start()
	r.Produce(r.named("stored", "delay-for", "1h"))
	r.wantPending("stored")
	stale := redis.Snapshot()
	bridge.Stop()

	r.Produce(r.named("unread", "delay-for", "1h"))
	r.bridgeSays("", "export", 1, "start bridge run")
	r.bridgeSays("", "export --as-is", 0, "Exported 1 schedule")
	bridge.Start()
	r.AwaitCommitted()
	bridge.Stop()

	redis.Restore(stale)
	if got := r.bridgeSays("", "export", 1, "rebuilt from Kafka"); got.Stdout != "" {
		t.Errorf("it wrote %s", got.Stdout)
	}
}
