package etf1

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

// The headers of a request. Their names match exactly, as in that scheduler.
const (
	headerEpoch       = "scheduler-epoch"
	headerTargetTopic = "scheduler-target-topic"
	headerTargetKey   = "scheduler-target-key"
)

// The headers that a delivery gains.
const (
	headerTimestamp = "scheduler-timestamp"
	headerKey       = "scheduler-key"
	headerTopic     = "scheduler-topic"
)

// Parse reads a record whose Kafka timestamp is at. Its key is the schedule's
// id, and a null value cancels. targetKey is the key to deliver with: nil if
// the request names none, else a slice of headers. The error is a [*delay.Error].
func Parse(key, value []byte, headers []kafka.Header, at time.Time) (request delay.Request, targetKey []byte, err error) {
	if len(key) == 0 {
		return delay.Request{}, nil, missing("the record's key", "the schedule's id")
	}
	id := kafka.Header{Key: delay.HeaderID, Value: key}
	if value == nil {
		request, err = parseNative(at, id, kafka.Header{Key: delay.HeaderAction, Value: []byte("cancel")})
		return request, nil, err
	}

	target, epoch := first(headers, headerTargetTopic), timeparse.Trim(first(headers, headerEpoch))
	if len(timeparse.Trim(target)) == 0 {
		return delay.Request{}, nil, missing(headerTargetTopic, "the topic to deliver to")
	}
	if err := checkEpoch(epoch); err != nil {
		return delay.Request{}, nil, err
	}
	request, err = parseNative(at, id,
		kafka.Header{Key: delay.HeaderTarget, Value: target},
		kafka.Header{Key: delay.HeaderUntil, Value: epoch})
	if err != nil {
		return delay.Request{}, nil, err
	}
	return request, first(headers, headerTargetKey), nil
}

// AppendHeaders appends the three headers that a delivery gains. at is the
// request's Kafka timestamp.
func AppendHeaders(dst []kafka.Header, id, requestTopic string, at time.Time) []kafka.Header {
	return append(dst,
		kafka.Header{Key: headerTimestamp, Value: strconv.AppendInt(nil, at.Unix(), 10)},
		kafka.Header{Key: headerKey, Value: []byte(id)},
		kafka.Header{Key: headerTopic, Value: []byte(requestTopic)})
}

// WithEpoch returns a request's headers with another due time, rounded up to a whole second.
func WithEpoch(headers []kafka.Header, due time.Time) []kafka.Header {
	changed := slices.Clone(headers)
	for i := range changed {
		if changed[i].Key == headerEpoch {
			changed[i].Value = strconv.AppendInt(nil, due.Add(time.Second-1).Unix(), 10)
		}
	}
	return changed
}

// checkEpoch admits whole Unix seconds only. The native reader would take
// milliseconds too, and so fire a request that the old scheduler never would.
func checkEpoch(epoch []byte) error {
	if len(epoch) == 0 {
		return missing(headerEpoch, "the due time in Unix seconds")
	}
	const longestShown = 64
	refuse := func(code delay.Code, complaint string) error {
		shown := strconv.Quote(string(epoch[:min(len(epoch), longestShown)]))
		return &delay.Error{Code: code, Message: headerEpoch + " " + shown + " " + complaint + "; write whole Unix seconds, such as 1893456000"}
	}
	seconds, err := strconv.ParseUint(string(epoch), 10, 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return refuse(delay.CodeBadValue, "is not a number")
	case seconds < 1e9:
		return refuse(delay.CodeBadValue, "looks like an unset time or a delay")
	case seconds >= 1e11:
		return refuse(delay.CodeOverLimit, "is more than 10 years ahead")
	}
	return nil
}

// dialectNames gives this dialect's word for each native header.
var dialectNames = map[string]string{
	delay.HeaderID:     "the record's key",
	delay.HeaderTarget: headerTargetTopic,
	delay.HeaderUntil:  headerEpoch,
}

// parseNative applies the native limits, and words a refusal in this dialect.
func parseNative(at time.Time, headers ...kafka.Header) (delay.Request, error) {
	request, err := delay.Parse(headers, at)
	if refusal, ok := errors.AsType[*delay.Error](err); ok {
		native, rest, _ := strings.Cut(refusal.Message, " ")
		if name, found := dialectNames[native]; found {
			refusal.Message = name + " " + rest
		}
	}
	return request, err
}

func missing(what, meaning string) error {
	return &delay.Error{Code: delay.CodeMissingHeader, Message: what + " is missing; set it to " + meaning}
}

// first returns the value of the first header of that name, or nil.
func first(headers []kafka.Header, name string) []byte {
	for _, header := range headers {
		if header.Key == name {
			return header.Value
		}
	}
	return nil
}
