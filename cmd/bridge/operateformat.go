package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/delaybridge/delaybridge/internal/operator"
)

// table aligns columns. Its cells must have been through terminalText or terminalProse.
type table struct{ *tabwriter.Writer }

func newTable(out io.Writer) table { return table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...string) { fmt.Fprintln(t, strings.Join(cells, "\t")) }

// fact writes a name and a value, unless the value is empty.
func (t table) fact(name, value string) {
	if value != "" {
		t.row(name, value)
	}
}

func (t table) message(key operator.Bytes, headers []operator.Header, value operator.Bytes) {
	t.fact("key", terminalText(key))
	for _, header := range headers {
		t.fact("header", terminalText(header.Name)+": "+terminalText(header.Value))
	}
	t.fact("value", terminalText(value))
}

// terminalProse is for a sentence, which may quote users' text. It escapes only what a terminal might act on.
func terminalProse(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	return safe.String()
}

// writeJSONLines writes each value on a line of its own, safe for a terminal too.
func writeJSONLines[Value any](out io.Writer, values ...Value) error {
	buffered := bufio.NewWriter(out)
	for _, value := range values {
		line, err := json.Marshal(value)
		if err != nil {
			return err
		}
		// The escapes are JSON's own, and outside strings there is nothing to escape.
		fmt.Fprintln(buffered, terminalProse(string(line)))
	}
	return buffered.Flush()
}

func fromNow(now, instant operator.Instant) string {
	span := instant.Time().Sub(now.Time()).Round(time.Second)
	if span.Abs() >= time.Hour {
		span = span.Round(time.Minute)
	}
	return relativeTo(now.Time(), now.Time().Add(span))
}

func instantAndSpan(now, instant operator.Instant) string {
	return fmt.Sprintf("%s (%s)", instant, fromNow(now, instant))
}
