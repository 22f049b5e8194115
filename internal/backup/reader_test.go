package backup_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/backup"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

const (
	head = `{"kind":"export","format":1}` + "\n"
	good = `{"kind":"schedule","id":"a","target":"orders","due":"2030-01-31T09:00:00Z","source":"r/0/1","requested":"2030-01-31T08:00:00Z"}` + "\n"
	end  = `{"kind":"end"}` + "\n"
)

// read returns the items whose requests are accepted, and every complaint.
func read(file string) (items []*backup.Item, complaints string) {
	for batch, err := range backup.Read(strings.NewReader(file)) {
		for _, line := range batch {
			if line.Item != nil && line.Item.Kind == backup.KindPolicy {
				if _, line.Err = line.Item.Policy(time.Date(2030, 2, 1, 0, 0, 0, 0, time.UTC).UnixMilli()); line.Err == nil {
					items = append(items, line.Item)
				}
			} else if line.Item != nil {
				record, err := line.Item.Request()
				_, refusal := delay.Parse(record.Headers, time.Date(2030, 1, 31, 0, 0, 0, 0, time.UTC))
				if line.Err = cmp.Or(err, refusal); line.Err == nil {
					items = append(items, line.Item)
				}
			}
			if line.Err != nil {
				complaints += fmt.Sprintf("line %d: %v\n", line.Number, line.Err)
			}
		}
		if err != nil {
			complaints += err.Error()
		}
	}
	return items, complaints
}

func TestTheManualsFileIsReadAndWrittenAsItStands(t *testing.T) {
	page, err := os.ReadFile("../../docs/backup.md")
	if err != nil {
		t.Fatal(err)
	}
	_, file, _ := strings.Cut(string(page), "```json\n")
	file, _, _ = strings.Cut(file, "```")
	items, complaints := read(file)

	var written bytes.Buffer
	w, err := backup.NewWriter(&written, backup.InstantAt(1896079267120), []string{"bBz_BFk"})
	for _, item := range items {
		err = cmp.Or(err, w.Add(*item))
	}
	if err = cmp.Or(err, w.End()); err != nil || complaints != "" || written.String() != file {
		t.Errorf("%v %s\n%s", err, complaints, &written)
	}
}

func TestABadLineIsNamedAndTheNextIsRead(t *testing.T) {
	with := func(fields string) string { return strings.Replace(good, "}", ","+fields+"}", 1) }
	for line, want := range map[string]string{
		good[:50] + "\n":                         "is not one whole JSON object",
		"[1]\n":                                  "is not one whole JSON object",
		strings.TrimSpace(good) + good:           "more than one JSON value",
		with(`"headers":[{"value":"v"}]`):        `a header with no "name"`,
		"{}\n":                                   `has no "kind"`,
		`{"kind":"quota","bytes":5}` + "\n":      `the kind "quota", which this release does not know`,
		`{"kind":"window","id":"a"}` + "\n":      `with no "until"`,
		with(`"colour":["x"]`):                   `the field "colour", which this release does not know`,
		with(`"id":null`):                        `with no "id"`,
		with(`"id":""`):                          "is empty",
		with(`"due":"tomorrow"`):                 `"tomorrow" is not an instant`,
		with(`"due":1896080400`):                 `"due" cannot be this number; write a string`,
		with(`"partition":"3"`):                  `"partition" cannot be this string; write a whole number`,
		with(`"source":"r/0/1 run=9"`):           "write topic/partition/offset",
		with(`"value":{"base64":"?"}`):           "has bad base64",
		with("\"value\":\"\xff\""):               "is not UTF-8",
		with(`"loop":{"every":"1s"}`):            `a loop with no "run"`,
		with(`"loop":{"run":1,"every":"1"}`):     "has a number with no unit",
		with(`"headers":[{"name":"Delay_For"}]`): "prefix is reserved",
	} {
		items, complaints := read(head + line + good + end)
		if len(items) != 1 || !strings.HasPrefix(complaints, "line 2: ") || !strings.Contains(complaints, want) || strings.Count(complaints, "\n") != 1 {
			t.Errorf("%sgave %d items and %q, want %q", line, len(items), complaints, want)
		}
	}
}

func TestAFileThatIsNotOneWholeExportIsNoticed(t *testing.T) {
	for _, c := range []struct {
		file, want string
		items      int
	}{
		{"", "is empty", 0},
		{good + end, "is not the first line of an export", 0},
		{"\x1f\x8b\x08\x00", "uncompressed", 0},
		{`{"kind":"export","format":2,"at":{}}` + "\n" + good + end, "has format 2 and this release reads format 1", 0},
		{head + good, "cut short: it stops at line 2", 1},
		{head + good + good[:30], "cut short: it stops at line 3", 1},
		{head + good + `{"kind":"end","count":2}`, "has 1 lines between its first and its last, and was written with 2", 1},
		{head + good + end + head + good + end, "line 4: follows the end line", 1},
		{head + good + head + good + end, "line 3: begins another export", 1},
	} {
		if items, complaints := read(c.file); len(items) != c.items || !strings.Contains(complaints, c.want) {
			t.Errorf("%q gave %d items and %q, want %d and %q", c.file, len(items), complaints, c.items, c.want)
		}
	}
}

func TestTheLargestValueFitsALineHoweverItEscapes(t *testing.T) {
	e := entry.Entry{ID: "a", RequestTopic: "r", Value: make([]byte, kafkaio.MaxRecordBytes-1024)}
	var file strings.Builder
	w, err := backup.NewWriter(&file, backup.InstantAt(0), nil)
	if err = cmp.Or(err, w.Add(backup.ItemOf(&e)), w.End()); err != nil {
		t.Fatal(err)
	}
	if items, complaints := read(file.String()); len(items) != 1 || !bytes.Equal(items[0].Value, e.Value) {
		t.Errorf("got %d items and %q", len(items), complaints)
	}
}

func TestAMonthlyLoopKeepsItsDayThroughAShortMonth(t *testing.T) {
	due := time.Date(2030, time.February, 28, 0, 0, 0, 0, time.UTC)
	loop := delay.Loop{Months: 1, Day: 31, TimeOfDay: 9 * time.Hour, Zone: "Asia/Tokyo"}
	item := backup.ItemOf(&entry.Entry{
		ID: "a", Target: "t", RequestTopic: "r", Timestamp: due.UnixMilli(), Partition: delay.AnyPartition,
		Loop: &loop, Progress: entry.Progress{Due: due.UnixMilli(), Run: 2},
	})
	record, err := item.Request()
	request, refusal := delay.Parse(record.Headers, due)
	if err := cmp.Or(err, refusal); err != nil || *request.Loop != loop || !request.Due.Equal(due) {
		t.Errorf("came back as %+v at %v, %v", request.Loop, request.Due, err)
	}
}

func FuzzExportFile(f *testing.F) {
	f.Add(head + good + end)
	f.Add(head + strings.Replace(good, "}", `,"loop":{"run":2,"every":"1 month on day 31 at 09:00:00"},"value":{"base64":"AP8="}}`, 1) + end)
	f.Add(head + `{"kind":"window","id":"a","until":"2030-01-31T09:00:00Z"}` + "\n" + end)
	f.Fuzz(func(t *testing.T, file string) {
		items, _ := read(file)
		var written bytes.Buffer
		w, err := backup.NewWriter(&written, backup.InstantAt(1896079267120), nil)
		for _, item := range items {
			err = cmp.Or(err, w.Add(*item))
		}
		if err = cmp.Or(err, w.End()); err != nil {
			t.Fatal(err)
		}
		if again, complaints := read(written.String()); len(again) != len(items) {
			t.Fatalf("%d of %d items were read again: %s", len(again), len(items), complaints)
		}
	})
}
