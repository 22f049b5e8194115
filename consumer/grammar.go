package consumer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/parse/cron"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

// grammar numbers what requests may say. A request that one release refused is
// a dead letter already, so a replay reads it by the grammar that first read it.
const grammar = 2

// What grammar 1 knew. These are spelt out, since they must not grow with the delay package.
var (
	grammar1Headers = []string{
		"delay-action", "delay-id", "delay-target", "delay-partition", "delay-for", "delay-until", "delay-every", "delay-backoff",
		"delay-max-interval", "delay-cron", "delay-timezone", "delay-times", "delay-end", "delay-missed", "delay-jitter",
	}
	grammar1Actions = []string{"", "schedule", "cancel"}
)

// checkGrammar1 refuses a request, which the present grammar accepts, if grammar 1 did not.
func checkGrammar1(headers []kafka.Header) error {
	var action, unknown string
	values := make(map[string][]byte)
	for _, h := range headers {
		name, value := strings.ReplaceAll(strings.ToLower(h.Key), "_", "-"), timeparse.Trim(h.Value)
		if name == delay.HeaderAction {
			action = strings.ToLower(string(value))
		} else if delay.IsRequestHeader(h.Key) && len(value) > 0 && !slices.Contains(grammar1Headers, name) {
			unknown = name
		}
		values[name] = h.Value
	}
	switch {
	case !slices.Contains(grammar1Actions, action):
		return unknownBefore(delay.CodeBadValue, fmt.Sprintf("%s %.64q", delay.HeaderAction, action))
	case action == "cancel":
		return nil
	case unknown != "":
		return unknownBefore(delay.CodeUnknownHeader, unknown)
	}
	for _, name := range grammar1Headers {
		if value := values[name]; len(timeparse.Trim(value)) > 0 && !grammar1Reads(name, value, values[delay.HeaderTimezone]) {
			return unknownBefore(delay.CodeBadValue, fmt.Sprintf("the form of %s %.64q", name, value))
		}
	}
	return nil
}

// grammar1Reads asks the parsers' plain readers, which every later form is layered on.
func grammar1Reads(name string, value, zoneName []byte) bool {
	switch name {
	case delay.HeaderFor, delay.HeaderEvery, delay.HeaderMaxInterval, delay.HeaderJitter:
		_, err := timeparse.Duration(string(value))
		return err == nil || errors.Is(err, timeparse.ErrOutOfRange) // a delay-for far in the past
	case delay.HeaderUntil, delay.HeaderEnd:
		zone, _ := timeparse.Zone(string(zoneName)) // nil if there is none
		_, err := timeparse.Instant(value, zone)
		return err == nil
	case delay.HeaderCron:
		schedule, err := cron.Parse(string(timeparse.Trim(value)))
		return err == nil && !schedule.Foreign()
	}
	return true
}

func unknownBefore(code delay.Code, what string) error {
	return &delay.Error{Code: code, Message: what + " was unknown to the release that first read this request; send it again"}
}
