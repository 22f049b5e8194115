package backup

import (
	"fmt"
	"time"

	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

// Instant is RFC 3339 with milliseconds in JSON. The zero value is an absent one.
type Instant struct{ time time.Time }

// InstantAt takes Unix milliseconds.
func InstantAt(millis int64) Instant {
	return Instant{time.UnixMilli(min(millis, timeparse.LastInstant)).UTC()}
}

// IsZero reports whether the instant is absent.
func (i Instant) IsZero() bool { return i.time.IsZero() }

// Millis returns Unix milliseconds.
func (i Instant) Millis() int64 { return i.time.UnixMilli() }

// String is "" for an absent instant.
func (i Instant) String() string {
	if i.IsZero() {
		return ""
	}
	return i.time.Format("2006-01-02T15:04:05.000Z07:00")
}

// MarshalText is String.
func (i Instant) MarshalText() ([]byte, error) { return []byte(i.String()), nil }

// UnmarshalText takes any RFC 3339.
func (i *Instant) UnmarshalText(text []byte) error {
	t, err := time.Parse(time.RFC3339, string(text))
	if err != nil {
		return fmt.Errorf("%.64q is not an instant; write one such as 2030-01-31T09:00:00.000Z", text)
	}
	*i = InstantAt(t.UnixMilli())
	return nil
}
