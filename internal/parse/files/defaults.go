package files

import (
	"slices"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

// displaces lists the defaults that a line's header could only conflict with.
var displaces = map[string][]string{
	delay.HeaderFor:   {delay.HeaderUntil},
	delay.HeaderUntil: {delay.HeaderFor},
	delay.HeaderEvery: {delay.HeaderCron},
	delay.HeaderCron:  {delay.HeaderEvery, delay.HeaderBackoff, delay.HeaderMaxInterval},
}

// onTopOf puts a line's headers after the defaults, so that they win. A null or empty delay-*
// header is left out if there is a default: it would count as absent, and so erase that.
func onTopOf(defaults, own []kafka.Header) []kafka.Header {
	headers := slices.Clone(defaults)
	var kept []kafka.Header
	for _, h := range own {
		name := requestHeaderOf(h)
		if name != "" && len(timeparse.Trim(h.Value)) > 0 {
			headers = slices.DeleteFunc(headers, func(d kafka.Header) bool { return slices.Contains(displaces[name], requestHeaderOf(d)) })
		} else if name != "" && slices.ContainsFunc(defaults, func(d kafka.Header) bool { return requestHeaderOf(d) == name }) {
			continue
		}
		kept = append(kept, h)
	}
	return append(headers, kept...)
}

// requestHeaderOf returns the usual spelling of a known delay-* header's name, or "".
func requestHeaderOf(h kafka.Header) string {
	if !delay.IsRequestHeader(h.Key) {
		return ""
	}
	if slices.Contains(requestHeaders, h.Key) {
		return h.Key
	}
	return headerOfField[foldName(h.Key)]
}
