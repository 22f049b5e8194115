// Package doubts finds what a request may say without meaning to. The bridge accepts all of it, and
// always has, so these are warnings for whoever tries a request out.
package doubts

import (
	"fmt"
	"strings"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/parse/cron"
	"github.com/delaybridge/delaybridge/internal/parse/files"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

// QuotedID is the doubt about an id for which IsQuoted holds.
const QuotedID = "is in quotes, as Spring's JSON mapper writes a UUID; they are part of the id, so a cancel without them misses. Send the id as a String"

// IsQuoted reports whether an id has a pair of double quotes around it.
func IsQuoted(id string) bool { return len(id) > 2 && id[0] == '"' && id[len(id)-1] == '"' }

// Twin returns the id with quotes if it has none, and otherwise without them.
func Twin(id string) string {
	if IsQuoted(id) {
		return id[1 : len(id)-1]
	}
	return `"` + id + `"`
}

// Of returns a sentence for each doubt about a request's headers.
func Of(headers []kafka.Header) []string {
	var doubts []string
	values := make(map[string][]byte)
	for _, h := range headers {
		name := strings.ToLower(h.Key)
		if delay.IsRequestHeader(name) {
			values[strings.ReplaceAll(name, "_", "-")] = h.Value
		} else if meant, found := misspelt(name); found {
			doubts = append(doubts, fmt.Sprintf("the header %.64q is delivered with the message, and means nothing to the bridge; did you mean %s?", h.Key, meant))
		}
	}
	doubt := func(header, complaint string) {
		doubts = append(doubts, fmt.Sprintf("%s %.64q %s", header, values[header], complaint))
	}

	if IsQuoted(string(values[delay.HeaderID])) {
		doubt(delay.HeaderID, QuotedID)
	}
	for _, header := range [...]string{delay.HeaderUntil, delay.HeaderEnd} {
		if timeparse.LooksRounded(values[header]) {
			doubt(header, "looks like a Unix time that a spreadsheet has rounded, and may be hours off; write every digit")
		}
		_, err := timeparse.Instant(values[header], nil) // it passes if there is an offset too
		if err != nil && timeparse.InPacificSummer(values[header]) && len(timeparse.Trim(values[delay.HeaderTimezone])) == 0 {
			doubt(header, "is in PDT, and winter's PST is refused since Manila uses it too; set delay-timezone to America/Los_Angeles")
		}
	}
	if schedule, err := cron.Parse(string(timeparse.Trim(values[delay.HeaderCron]))); err == nil {
		for _, complaint := range schedule.Doubts() {
			doubt(delay.HeaderCron, complaint)
		}
	}
	return doubts
}

// misspelt finds the request header in a lower-case name such as delayid, delay.id or x-delay-id.
func misspelt(name string) (string, bool) {
	name = strings.TrimSpace(strings.TrimPrefix(name, "x-"))
	if !strings.HasPrefix(name, "delay") {
		return "", false
	}
	return files.HeaderOfField(strings.ReplaceAll(name, ".", ""))
}
