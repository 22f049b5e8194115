package events

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

// Place is a record's place in Kafka.
type Place struct {
	Topic     string
	Partition int32
	Offset    int64
}

// Event is a delay.Event that is cheap to make. Times are Unix milliseconds.
type Event struct {
	Kind               delay.EventKind
	ID, Target         string
	At, Due, Requested int64
	Run                int64
	// Origin, unless it is empty, is the source of an imported schedule.
	Origin                string
	Source, Cause, Record Place
	Code                  delay.Code
}

// Append appends the event's JSON. There is one for each delivery, so it uses no reflection.
func (e *Event) Append(dst []byte) []byte {
	dst = append(append(append(dst, `{"event":"`...), e.Kind...), '"')
	dst = appendTime(appendText(dst, `,"id":`, e.ID), `,"at":"`, e.At)
	dst = appendTime(appendText(dst, `,"target":`, e.Target), `,"due":"`, e.Due)
	if e.Run != 0 {
		dst = strconv.AppendInt(append(dst, `,"run":`...), e.Run, 10)
	}
	if dst = appendTime(dst, `,"requested":"`, e.Requested); e.Origin != "" {
		dst = appendText(dst, `,"source":`, e.Origin)
	} else {
		dst = e.Source.append(dst, `,"source":"`)
	}
	dst = e.Record.append(e.Cause.append(dst, `,"cause":"`), `,"record":"`)
	return append(appendText(dst, `,"code":`, string(e.Code)), '}')
}

// No topic's name has a character that JSON escapes.
func (p Place) append(dst []byte, field string) []byte {
	if p.Topic == "" {
		return dst
	}
	dst = append(append(append(dst, field...), p.Topic...), '/')
	dst = append(strconv.AppendInt(dst, int64(p.Partition), 10), '/')
	return append(strconv.AppendInt(dst, p.Offset, 10), '"')
}

func appendText(dst []byte, field, text string) []byte {
	if text == "" {
		return dst
	}
	dst = append(dst, field...)
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(text) // a string cannot fail
			return append(dst, quoted...)
		}
	}
	return append(append(append(dst, '"'), text...), '"')
}

func appendTime(dst []byte, field string, millis int64) []byte {
	if millis <= 0 {
		return dst
	}
	millis = min(millis, timeparse.LastInstant)
	// Only RFC 3339's own layout has a fast path.
	dst = time.UnixMilli(millis).UTC().AppendFormat(append(dst, field...), time.RFC3339)
	fraction := millis % 1000
	return append(dst[:len(dst)-1], '.', byte('0'+fraction/100), byte('0'+fraction/10%10), byte('0'+fraction%10), 'Z', '"')
}
