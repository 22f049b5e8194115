package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

// fastClock is a bridge whose producers' clocks are ahead, so that a cancel wins only on its schedule's partition.
type fastClock struct {
	*kit.Env
	t            *testing.T
	second, etf1 string
}

func newFastClock(t *testing.T) fastClock {
	t.Parallel()
	env := kit.New(t, kit.WithRequestConfig(kit.TopicConfig{"message.timestamp.type": "CreateTime"}))
	f := fastClock{env, t, env.CreateTopic(env.Topic("second"), 2, nil), env.CreateTopic(env.Topic("etf1"), 2, nil)}
	env.Vars["BRIDGE_REQUEST_TOPICS"], env.Vars["BRIDGE_ETF1_TOPICS"] = env.Requests+","+f.second, f.etf1
	inprocess.Start(env)
	return f
}

func homeOf(id string) int32 { return admin.HomePartition(id, []int{0, 1, 2, 3}) }

// schedule stores a request for each id, off the partition that the id would choose.
func (f fastClock) schedule(topic string, ids ...string) {
	for _, id := range ids {
		record := f.Request("old", "delay-id", id, "delay-for", "1h")
		record.Topic, record.Partition, record.Timestamp = topic, (homeOf(id)+1)%2, time.Now().Add(10*time.Minute)
		if topic == f.etf1 {
			epoch := strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10)
			record = &kgo.Record{Topic: topic, Partition: 1, Key: []byte(id), Value: []byte("old"),
				Headers: kit.Headers("scheduler-epoch", epoch, "scheduler-target-topic", f.Target)}
		}
		f.Produce(record)
	}
	f.AwaitCommitted(topic)
}

func (f fastClock) bridge(vars kit.Vars, stdin string, args ...string) kit.Outcome {
	f.t.Helper()
	all := maps.Clone(f.Vars)
	maps.Copy(all, vars)
	got := kit.Run(f.t, all, stdin, kit.Binary(f.t), args...)
	if got.ExitCode != 0 {
		f.t.Fatalf("%q: %+v", args, got)
	}
	return got
}

func (f fastClock) wantPending(want ...string) {
	f.t.Helper()
	f.AwaitCommitted(f.Requests, f.second, f.etf1)
	var got []string
	for line := range strings.Lines(f.bridge(nil, "", "list", "--json", "--limit", "0").Stdout) {
		var schedule struct{ ID string }
		if err := json.Unmarshal([]byte(line), &schedule); err != nil {
			f.t.Fatal(err)
		}
		got = append(got, schedule.ID)
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		f.t.Errorf("%q are pending, want %q", got, want)
	}
}

func TestEveryCommandWritesACancelBesideItsSchedule(t *testing.T) {
	f := newFastClock(t)
	f.schedule(f.Requests, "by cancel", "by send", "by file", "kept")
	f.schedule(f.second, "elsewhere")
	f.schedule(f.etf1, "etf1")

	for _, got := range []kit.Outcome{
		f.bridge(nil, "", "cancel", "by cancel"),
		f.bridge(nil, "", "send", "--action", "cancel", "--id", "by send"),
		f.bridge(nil, `{"id": "by file", "action": "cancel"}`, "send", "--file", "-"),
		f.bridge(nil, "", "cancel", "elsewhere"),
		f.bridge(nil, "", "cancel", "etf1"),
		f.bridge(nil, "", "cancel", "unknown"),
	} {
		if strings.Contains(got.Stderr, "warning") {
			t.Errorf("%+v", got)
		}
	}
	f.wantPending("kept")
	if written := f.Collect(f.etf1).All(); len(written) != 2 || written[1].Value != nil || string(written[1].Key) != "etf1" || written[1].Partition != 1 {
		t.Errorf("the etf1 topic holds %d records, want the schedule and its tombstone", len(written))
	}
}

func TestLinesForOneIDKeepTheirOrderBesideAnOlderSchedule(t *testing.T) {
	f := newFastClock(t)
	var file strings.Builder
	var pending []string
	for _, topic := range []string{f.Requests, f.etf1, ""} {
		var ids []string
		for _, actions := range []string{"schedule cancel", "cancel schedule", "schedule cancel schedule", "cancel schedule cancel"} {
			id := fmt.Sprint(actions, " in ", topic)
			for action := range strings.FieldsSeq(actions) {
				fmt.Fprintf(&file, `{"id": %q, "action": %q}`+"\n", id, action)
			}
			if ids = append(ids, id); strings.HasSuffix(actions, "schedule") {
				pending = append(pending, id)
			}
		}
		if topic != "" {
			f.schedule(topic, ids...)
		}
	}
	got := f.bridge(nil, file.String(), "send", "--target", f.Target, "--for", "2h", "--value", "new", "--file", "-")
	if want := fmt.Sprintf("Sent 30 requests to %s, %s\n", f.Requests, f.etf1); got.Stdout != want {
		t.Errorf("got %q, want %q", got.Stdout, want)
	}
	f.wantPending(pending...)
}

func TestACancelThatCannotFollowItsScheduleIsStillWrittenWithAWarning(t *testing.T) {
	f := newFastClock(t)
	for cause, vars := range map[string]kit.Vars{
		"connection refused": {"BRIDGE_REDIS_URL": "redis://:s3cret@" + kit.FreeAddr(t)},
		"no bridge has used": {"BRIDGE_NAMESPACE": f.Name + "-unused"},
		"is in neither":      {"BRIDGE_REQUEST_TOPICS": f.Requests},
	} {
		f.schedule(f.second, "a")
		got := f.bridge(vars, "", "cancel", "a")
		place := fmt.Sprintf("Sent %s/%d/", f.Requests, homeOf("a"))
		if cause == "no bridge has used" {
			place = "Sent " + f.second // to an empty Redis, the schedule is still unread
		}
		if !strings.HasPrefix(got.Stdout, place) ||
			!strings.Contains(got.Stderr, "warning") || !strings.Contains(got.Stderr, cause) || strings.Contains(got.Stderr, "s3cret") {
			t.Errorf("%s: %+v", cause, got)
		}
	}
	if got := f.bridge(kit.Vars{"BRIDGE_REDIS_URL": "redis://" + kit.FreeAddr(t)}, "", "send", "--target", f.Target, "--for", "1h", "--id", "b"); got.Stderr != "" {
		t.Errorf("a schedule needed Redis: %+v", got)
	}
}

func TestACancelRefusesAnEmptyRevisionAndPrintsTheAPIsObjects(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	env.Vars["BRIDGE_REDIS_URL"] = "redis://" + kit.FreeAddr(t)
	expectCommand(t, env.Vars, "cancel a --revision=", exitUsage, "nothing was cancelled")
	expectCommand(t, env.Vars, "cancel --label user:42 --wait", exitUsage, "--wait is for one id")
	expectCommand(t, env.Vars, "cancel a --json", 0, `{"id":"a","source":"`, `"warning":"`)
	expectCommand(t, env.Vars, "cancel --label user:42 --json", 0, `{"label":"user:42","source":"`)
}
