package files

import (
	"encoding/json"
	"io"
	"reflect"
	"strings"
	"testing"
	"unicode"

	"github.com/segmentio/kafka-go"
	encodings "golang.org/x/text/encoding/unicode"
)

func readAll(text string, defaults kafka.Message) ([]Line, error) {
	var lines []Line
	for batch, err := range Requests(strings.NewReader(text), defaults) {
		if err != nil {
			return lines, err
		}
		lines = append(lines, batch...)
	}
	return lines, nil
}

func header(name, value string) kafka.Header { return kafka.Header{Key: name, Value: []byte(value)} }

func TestLinesBecomeRecords(t *testing.T) {
	t.Parallel()
	trace := []kafka.Header{header("z", "1"), {Key: "a"}, header("z", "")}
	for text, want := range map[string]kafka.Message{
		`{"key": "", "value": null}`:                            {Key: []byte{}},
		`{"key": 9007199254740993, "value": {"b": 1.0, "a":2}}`: {Key: []byte("9007199254740993"), Value: []byte(`{"b": 1.0, "a":2}`)},
		`{"key": {"base64": ""}, "value": {"base64": "AP8="}}`:  {Key: []byte{}, Value: []byte{0, 0xff}},
		`{"value": {"base64": "AP8=", "type": "png"}}`:          {Value: []byte(`{"base64": "AP8=", "type": "png"}`)},
		`{"value": "\ud83d\ude00\n\ufffd"}`:                     {Value: []byte("😀\n\ufffd")},
		`{"Until": 1893456000, "maxInterval": "1h", "delay-id": "a"}`: {Headers: []kafka.Header{
			header("delay-until", "1893456000"), header("delay-max-interval", "1h"), header("delay-id", "a"),
		}},
		`{"headers": {"z": 1, "a": null, "z": ""}}`:                          {Headers: trace},
		`{"headers": [["z", "1"], ["a", null], {"name": "z", "value": ""}]}`: {Headers: trace},
		`{"headers": null}`: {},
	} {
		lines, err := readAll(text, kafka.Message{})
		if err != nil || len(lines) != 1 || lines[0].Err != nil || !reflect.DeepEqual(lines[0].Record, want) {
			t.Errorf("%s: read as %+v, %v", text, lines, err)
		}
	}
}

func TestALineOverridesTheDefaultsForItselfAlone(t *testing.T) {
	t.Parallel()
	defaults := kafka.Message{Key: []byte("k"), Headers: append(make([]kafka.Header, 0, 8), header("delay-for", "1s"))}
	lines, err := readAll(`{"for": "2s", "key": null}`+"\n"+`{"id": "b"}`, defaults)
	want := []Line{
		{Number: 1, Record: kafka.Message{Headers: []kafka.Header{header("delay-for", "1s"), header("delay-for", "2s")}}},
		{Number: 2, Record: kafka.Message{Key: []byte("k"), Headers: []kafka.Header{header("delay-for", "1s"), header("delay-id", "b")}}},
	}
	if err != nil || !reflect.DeepEqual(lines, want) {
		t.Errorf("read as %+v, %v", lines, err)
	}
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	t.Parallel()
	plain := "\r\n{\"value\": \"é\"}\r\n  \r\n\ufeff{\"value\": \"é\"}"
	utf16, err := encodings.UTF16(encodings.LittleEndian, encodings.UseBOM).NewEncoder().String(plain)
	if err != nil {
		t.Fatal(err)
	}
	want := []Line{{Number: 2, Record: kafka.Message{Value: []byte("é")}}, {Number: 4, Record: kafka.Message{Value: []byte("é")}}}
	for _, text := range []string{plain, "\ufeff" + plain, utf16} {
		if lines, err := readAll(text, kafka.Message{}); err != nil || !reflect.DeepEqual(lines, want) {
			t.Errorf("%q: read as %+v, %v", text, lines, err)
		}
	}
}

func TestABadLineIsNamedAndReadingGoesOn(t *testing.T) {
	t.Parallel()
	for text, phrase := range map[string]string{
		`{"value": "a"`:                    "one object on each line",
		`{"value": "a"} {"value": "b"}`:    "one object on each line",
		"{\"value\": \"caf\xe9\"}":         "UTF-8",
		`{"value": NaN}`:                   "invalid character 'N'",
		`{"vaule": "a"}`:                   `"vaule" is not a field`,
		`{"for": "1s", "delay_for": "2s"}`: "twice",
		`{"value": {"base64": "!"}}`:       "base64",
		`{"value": "\ud83d"}`:              "surrogate",
		`{"headers": ["a", "b"]}`:          "headers",
		`{"headers": [[null, "b"]]}`:       "headers",
	} {
		lines, err := readAll("{}\n"+text+"\n{}\n", kafka.Message{})
		if err != nil || len(lines) != 3 || lines[1].Err == nil || !strings.Contains(lines[1].Err.Error(), phrase) || lines[2].Err != nil {
			t.Errorf("%s: read as %+v, %v; want line 2 refused with %q", text, lines, err, phrase)
		}
	}
}

func TestAJSONArrayIsRefusedWhole(t *testing.T) {
	t.Parallel()
	lines, err := readAll("[\n{\"id\": 1},\n{\"id\": 2}\n]\n", kafka.Message{})
	if len(lines) != 0 || err == nil || !strings.HasPrefix(err.Error(), "line 1:") {
		t.Errorf("read as %+v, %v", lines, err)
	}
}

func TestALineFromAPipeDoesNotWaitForTheNext(t *testing.T) {
	t.Parallel()
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { _, _ = io.WriteString(writer, "{}\n{\"unfinished\":") }()
	for batch, err := range Requests(reader, kafka.Message{}) {
		if err != nil || len(batch) != 1 {
			t.Errorf("first batch = %+v, %v", batch, err)
		}
		break
	}
}

func TestBytesSurviveJSONAndPrintSafely(t *testing.T) {
	t.Parallel()
	for _, want := range []Bytes{nil, {}, Bytes("null"), Bytes(`a"\é`), Bytes("\x1b[2J\u009b\u202e\x7f\n\U000e0001"), {0xff, 0}} {
		text, err := json.Marshal(want)
		if err != nil || strings.ContainsFunc(string(text), func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("%q is written as %q, %v", want, text, err)
		}
		var got Bytes
		if err := json.Unmarshal(text, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q reads back as %#v, %v", want, got, err)
		}
	}
}
