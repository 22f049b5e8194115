package cli

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func runSend(t *testing.T, env *kit.Env, stdin string, args ...string) kit.Outcome {
	t.Helper()
	return kit.Run(t, env.Vars, stdin, kit.Binary(t), append([]string{"send", "--target", env.Target}, args...)...)
}

func TestSendKeepsNullEmptyAndBinaryApart(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithPartitions(1))
	cases := []struct {
		args       []string
		stdin      string
		key, value []byte
	}{
		{[]string{"--null-value"}, "unread", nil, nil},
		{[]string{"--key", "", "--value", ""}, "unread", []byte{}, []byte{}},
		{[]string{"--key", "k"}, "\x00\xff\n", []byte("k"), []byte("\x00\xff\n")},
	}
	for i, c := range cases {
		got := runSend(t, env, c.stdin, append(c.args, "--for", "-5s", "-H", "a=1,b=2", "-H", "null", "-H", "empty=")...)
		if got.ExitCode != 0 || !strings.HasPrefix(got.Stdout, fmt.Sprintf("Sent %s/0/%d:", env.Requests, i)) {
			t.Fatalf("send %q: %+v", c.args, got)
		}
	}
	headers := kit.Headers("a", "1,b=2", "null", "", "empty", "", "delay-target", env.Target, "delay-for", "-5s")
	headers[1].Value, headers[2].Value = nil, []byte{}
	for i, got := range env.Collect(env.Requests).Await(len(cases)) {
		if !reflect.DeepEqual([][]byte{got.Key, got.Value}, [][]byte{cases[i].key, cases[i].value}) || !reflect.DeepEqual(got.Headers, headers) {
			t.Errorf("send %q wrote %#v, %#v, %q", cases[i].args, got.Key, got.Value, got.Headers)
		}
	}
}

func TestSendWritesNothingThatWouldBeRefused(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	for phrase, args := range map[string][]string{
		"no unit":    {"--for", "30"},
		"is empty":   {"--for", "1s", "--id", ""},
		"name=value": {"--for", "1s", "-H", "trace: abc"},
		"over 8 MiB": {"--for", "1s"},
	} {
		got := runSend(t, env, strings.Repeat("x", kafkaio.MaxRecordBytes+1), args...)
		if got.ExitCode != exitUsage || !strings.Contains(got.Stderr, phrase) {
			t.Errorf("send %q: %+v", args, got)
		}
	}
	if written := env.Collect(env.Requests).All(); len(written) > 0 {
		t.Errorf("%d requests were written", len(written))
	}
}

func TestSendDoesNotCreateTheRequestTopic(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithoutTopics())
	got := runSend(t, env, "", "--for", "1s")
	if got.ExitCode != exitFailure || !strings.Contains(got.Stderr, "Start the bridge") || env.HasTopic(env.Requests) {
		t.Errorf("%+v", got)
	}
}

func TestACancelFollowsItsScheduleOnOnePartition(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithPartitions(16))
	runSend(t, env, "", "--for", "1h", "--id", "-order 42", "--key", "another key")
	if got := kit.Run(t, env.Vars, "", kit.Binary(t), "cancel", "--", "-order 42"); got.ExitCode != 0 {
		t.Fatalf("%+v", got)
	}
	written := env.Collect(env.Requests).Await(2)
	if cancel := written[1]; cancel.Partition != written[0].Partition ||
		!reflect.DeepEqual(cancel.Headers, kit.Headers("delay-action", "cancel", "delay-id", "-order 42")) {
		t.Errorf("schedule on %d, cancel on %d with %q", written[0].Partition, cancel.Partition, cancel.Headers)
	}
}

func TestSendFileReportsBadLinesAndSendsTheRestInOrder(t *testing.T) {
	t.Parallel()
	kit.RequireRealServers(t, "a broker's own size limit")
	env := kit.New(t)
	const lines = 30_000
	bad := map[int]string{
		2:     `{"for": "soon"}`,
		20000: `{"value": "cut off`,
		25000: `{"value": "` + strings.Repeat("x", 2<<20) + `"}`,
	}
	var file strings.Builder
	for number := 1; number <= lines; number++ {
		if line, isBad := bad[number]; isBad {
			file.WriteString(line + "\n")
		} else {
			fmt.Fprintf(&file, `{"id": "{user-%d}:%d", "key": %[2]d, "value": "%08[2]d"}`+"\n", number%7, number)
		}
	}
	got := runSend(t, env, "", "--for", "1h", "--file", kit.WriteFile(t, []byte(file.String())))
	if got.ExitCode != exitFailure || !strings.HasPrefix(got.Stdout, "Sent 29997 requests") {
		t.Fatalf("%+v", got)
	}
	for number := range bad {
		if !strings.Contains(got.Stderr, fmt.Sprintf("line %d: ", number)) {
			t.Errorf("line %d is not reported in:\n%s", number, got.Stderr)
		}
	}

	written := env.Collect(env.Requests).All()
	latest := make(map[string]kit.Delivery)
	for _, record := range written {
		tag, _, _ := strings.Cut(record.Header("delay-id"), ":")
		if before, found := latest[tag]; found && (before.Partition != record.Partition || string(before.Value) >= string(record.Value)) {
			t.Fatalf("%s: line %s on partition %d follows line %s on %d", tag, record.Value, record.Partition, before.Value, before.Partition)
		}
		latest[tag] = record
	}
	if len(written) != lines-len(bad) {
		t.Errorf("%d requests were written", len(written))
	}
}
