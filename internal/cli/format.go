package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/delaybridge/delaybridge/internal/admin"
)

const dueLayout = "2006-01-02T15:04:05.000Z07:00"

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

func (t table) message(key admin.Bytes, headers []admin.Header, value admin.Bytes) {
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

func fromNow(now, instant admin.Instant) string {
	span := instant.Time().Sub(now.Time()).Round(time.Second)
	if span.Abs() >= time.Hour {
		span = span.Round(time.Minute)
	}
	return relativeTo(now.Time(), now.Time().Add(span))
}

func instantAndSpan(now, instant admin.Instant) string {
	return fmt.Sprintf("%s (%s)", instant, fromNow(now, instant))
}

// relativeTo gives "in 5s", "now" or "2d3h ago".
func relativeTo(now, due time.Time) string {
	switch span := due.Sub(now.Add(time.Millisecond - 1).Truncate(time.Millisecond)); {
	case span > 0:
		return "in " + spellSpan(span)
	case span < 0:
		return spellSpan(-span) + " ago"
	}
	return "now"
}

// spellSpan writes a positive duration as delay-for reads it, with days and no zero parts.
func spellSpan(span time.Duration) string {
	var text string
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if span >= unit.length {
			text += strconv.FormatInt(int64(span/unit.length), 10) + unit.name
			span %= unit.length
		}
	}
	if span > 0 {
		text += span.String()
	}
	return text
}

func spellAge(millis int64) string {
	return spellSpan(max(time.Second, (time.Duration(millis) * time.Millisecond).Round(time.Second)))
}

func spellMillis(millis float64) string {
	return time.Duration(millis * float64(time.Millisecond)).Round(100 * time.Microsecond).String()
}

// counted gives "1 request" or "2 requests".
func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
