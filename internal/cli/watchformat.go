package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/parse/files"
)

func writeRecordText(out io.Writer, topic string, partition int32, record *kafkaio.Record) error {
	var text strings.Builder
	stamped := time.UnixMilli(record.Timestamp).UTC()
	fmt.Fprintf(&text, "%s/%d/%d  %s", topic, partition, record.Offset, stamped.Format(dueLayout))
	if delivery, ok := delay.ReadDelivery(record.Headers); ok {
		fmt.Fprintf(&text, "  %s after its due time", stamped.Sub(delivery.Due))
	}
	if record.Fault != nil {
		fmt.Fprintf(&text, "\n  unread   %v\n", record.Fault)
	} else {
		fmt.Fprintf(&text, "\n  key      %s\n  value    %s\n", terminalText(record.Key), terminalText(record.Value))
	}
	for _, header := range record.Headers {
		name := terminalText(append([]byte{}, header.Key...))
		fmt.Fprintf(&text, "  header   %s: %s\n", name, terminalText(header.Value))
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// terminalText leaves plain text as it is. It quotes whatever a terminal might
// act on, and whatever could be mistaken for null or for quoted text.
func terminalText(data []byte) string {
	if data == nil {
		return "null"
	}
	text := string(data)
	if text == "" || text == "null" || text[0] == '"' || text != strings.TrimSpace(text) ||
		!utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

type watchedRecord struct {
	Topic     string          `json:"topic"`
	Partition int32           `json:"partition"`
	Offset    int64           `json:"offset"`
	Timestamp int64           `json:"timestamp"`
	Key       files.Bytes     `json:"key"`
	Value     files.Bytes     `json:"value"`
	Headers   []watchedHeader `json:"headers"`
	Unread    string          `json:"unread,omitempty"`
}

type watchedHeader struct {
	Name  files.Bytes `json:"name"`
	Value files.Bytes `json:"value"`
}

func writeRecordJSON(out io.Writer, topic string, partition int32, record *kafkaio.Record) error {
	line := watchedRecord{
		Topic: topic, Partition: partition, Offset: record.Offset, Timestamp: record.Timestamp,
		Key: record.Key, Value: record.Value, Headers: make([]watchedHeader, len(record.Headers)),
	}
	for i, header := range record.Headers {
		line.Headers[i] = watchedHeader{append(files.Bytes{}, header.Key...), header.Value}
	}
	if record.Fault != nil {
		line.Unread = record.Fault.Error()
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(line)
}
