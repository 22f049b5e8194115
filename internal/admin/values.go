package admin

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/parse/files"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

// Bytes is, in JSON, null, a string if it is UTF-8, and otherwise {"base64": "..."}.
type Bytes = files.Bytes

// Header is a Kafka header. Headers come as a list, since their order counts and names may repeat.
type Header struct {
	Name  Bytes `json:"name"`
	Value Bytes `json:"value"`
}

// copyHeaders shares no memory with headers.
func copyHeaders(headers []kafka.Header) []Header {
	copied := make([]Header, len(headers))
	for i, h := range headers {
		copied[i] = Header{Name: Bytes(h.Key), Value: copyBytes(h.Value)}
	}
	return copied
}

func copyBytes(b []byte) Bytes {
	if b == nil {
		return nil
	}
	return append(Bytes{}, b...)
}

// Spelled is the value of a delay-* header. In JSON it may be a string or a number.
type Spelled string

// UnmarshalJSON keeps a number's digits as they are.
func (s *Spelled) UnmarshalJSON(data []byte) error {
	var number json.Number
	if json.Unmarshal(data, (*string)(s)) == nil {
		return nil
	}
	if json.Unmarshal(data, &number) != nil {
		return errors.New("a time, wait or count must be a string or a number")
	}
	*s = Spelled(number)
	return nil
}

// Instant is Unix milliseconds, and RFC 3339 in JSON.
type Instant int64

const (
	instantLayout         = "2006-01-02T15:04:05.000Z07:00"
	lastInstant   Instant = timeparse.LastInstant
)

// Time returns the instant in UTC.
func (i Instant) Time() time.Time { return time.UnixMilli(int64(min(i, lastInstant))).UTC() }

func (i Instant) String() string { return i.Time().Format(instantLayout) }

// MarshalText gives a fixed width, so that instants sort as text.
func (i Instant) MarshalText() ([]byte, error) { return []byte(i.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (i *Instant) UnmarshalText(text []byte) error {
	t, err := time.Parse(time.RFC3339, string(text))
	*i = Instant(t.UnixMilli())
	return err
}
