package files

import (
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"
	encodings "golang.org/x/text/encoding/unicode"
)

var savedTables = []string{
	"id,for,value,header:Trace\né,1h,\"a, \"\"b\"\"\",t\n",
	"\ufeff\"ID\";For;Value;Header:Trace;;\r\n;;;;;\r\né;1h;\"a, \"\"b\"\"\";t;;\r\n",
	"sep=;\nReminders for March\n\nid;for;value;header:Trace\né;1h;\"a, \"\"b\"\"\";t",
	"Delay ID\tdelay_for\tvalue\theader:Trace\tkey\ré\t1h\t\"a, \"\"b\"\"\"\tt\t\r",
	"id, for, value, header:Trace\nid, for, value, header:Trace\né, 1h, \"a, \"\"b\"\"\", t\n",
	"id | for | value | header:Trace\né  | 1h  | \"a, \"\"b\"\"\"| t \n",
}

func TestCSVAsSpreadsheetsSaveIt(t *testing.T) {
	t.Parallel()
	utf16, err := encodings.UTF16(encodings.LittleEndian, encodings.UseBOM).NewEncoder().String(savedTables[0])
	if err != nil {
		t.Fatal(err)
	}
	want := kafka.Message{Key: []byte("k"), Value: []byte(`a, "b"`), Headers: []kafka.Header{header("delay-id", "é"), header("delay-for", "1h"), header("Trace", "t")}}
	for _, text := range append([]string{utf16}, savedTables...) {
		lines, err := readAll(text, kafka.Message{Key: []byte("k")})
		if err != nil || len(lines) != 1 || lines[0].Err != nil || !reflect.DeepEqual(lines[0].Record, want) {
			t.Errorf("%q: read as %+v, %v", text, lines, err)
		}
	}
}

func TestABadRowIsNamedAndReadingGoesOn(t *testing.T) {
	t.Parallel()
	for row, phrase := range map[string]string{
		"a,1.89608E+12,x":          "spreadsheet",
		"1.23457E+15,1,x":          "spreadsheet",
		"a,1,hello, you":           "column 4",
		"Total,3":                  "only 2 of 3",
		"1.23456789012346E+17,1,x": "spreadsheet",
		"caf\xe9,1,x":              "UTF-8",
	} {
		lines, err := readAll("Title\nid,until,value\na,1,\"two\nlines\"\n"+row+"\nb,1,x\n", kafka.Message{})
		if err != nil || len(lines) != 3 || lines[1].Number != 5 || lines[1].Err == nil || !strings.Contains(lines[1].Err.Error(), phrase) || lines[2].Err != nil {
			t.Errorf("%s: read as %+v, %v; want line 5 refused with %q", row, lines, err, phrase)
		}
	}
}

func TestATableThatCannotBeTrustedStopsTheReading(t *testing.T) {
	t.Parallel()
	for text, phrase := range map[string]string{
		"a,1h,x\n":               "names of its columns",
		"id,for,vaule\na,1h,x\n": `"vaule" is not a field`,
		"id,key,value\na,5\" disk,\"first\nb,k,x\nend\"\n":            "line 2: has a quote inside",
		"id,key,value\nid,value,key\nb,v,k\n":                         "line 2: names other columns",
		"id,for,delay-for\n":                                          "twice",
		"id,value\na,\"open\nb,x\n":                                   "line 2: has a quoted cell",
		"id,value\na,\"x\"y\nb,inside\"\n":                            "line 2: has a quoted cell",
		"id,value\na,\"" + strings.Repeat("x", maxLineBytes+readSize): "longer than",
	} {
		if lines, err := readAll(text, kafka.Message{}); len(lines) != 0 || err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%.40q: read %d lines, %v", text, len(lines), err)
		}
	}
}

func TestARowFromAPipeDoesNotWaitForTheNext(t *testing.T) {
	t.Parallel()
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { _, _ = io.WriteString(writer, "id,for\na,1h\n") }()
	for batch, err := range Requests(reader, kafka.Message{}) {
		if err != nil || len(batch) != 1 {
			t.Errorf("first batch = %+v, %v", batch, err)
		}
		break
	}
}

func TestAnEmptyFieldKeepsItsDefaultAndATimeReplacesItsRival(t *testing.T) {
	t.Parallel()
	wait, every, backoff, times := header("delay-for", "1h"), header("delay-every", "1s"), header("delay-backoff", "2"), header("delay-times", "3")
	defaults := []kafka.Header{wait, every, backoff, times}
	for text, want := range map[string][]kafka.Header{
		`{"times": null, "for": " "}`:      defaults,
		`{"headers": {"Delay_Times": ""}}`: defaults,
		"times,until,id\n,,a":              {wait, every, backoff, times, header("delay-id", "a")},
		`{"until": 1}`:                     {every, backoff, times, header("delay-until", "1")},
		"cron\n@daily":                     {wait, times, header("delay-cron", "@daily")},
	} {
		lines, err := readAll(text, kafka.Message{Headers: defaults})
		if err != nil || len(lines) != 1 || !reflect.DeepEqual(lines[0].Record.Headers, want) {
			t.Errorf("%s: read as %+v, %v", text, lines, err)
		}
	}
}

func FuzzRequestFile(f *testing.F) {
	for _, text := range savedTables {
		f.Add(text)
	}
	f.Add(`{"id": "a", "times": null, "value": {"base64": "AP8="}, "headers": [["a", null], {"name": "b", "value": 1}]}` + "\n{")
	f.Add("id,headers\na,\"{\"\"b\"\": 1}\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		lines, _ := readAll(text, kafka.Message{Headers: []kafka.Header{header("delay-times", "3")}})
		previous := 0
		for _, line := range lines {
			var times []byte
			for _, h := range line.Record.Headers {
				if requestHeaderOf(h) == "delay-times" {
					times = h.Value
				}
			}
			if line.Number <= previous || line.Err == nil && len(times) == 0 {
				t.Fatalf("after line %d comes %+v", previous, line)
			}
			previous = line.Number
		}
	})
}
