package timeparse

import (
	"encoding/binary"
	"errors"
	"math"
	"regexp"
	"strings"
	"time"
)

var (
	errNotInstant = errors.New("is not an instant; write one such as 2030-01-31T09:00:00Z, or Unix seconds or milliseconds")
	errTooEarly   = errors.New("is before 2001, so it looks like an unset time or another unit; write one such as 2030-01-31T09:00:00Z")
	errDigitsOnly = errors.New("could be a date or a Unix time; write one such as 2030-01-31T09:00:00Z")
	errByteOrder  = errors.New("looks like a little-endian number; send it big-endian, or as decimal text")
)

// earliest is 2001-01-01 in Unix seconds. Anything before is a zero value or a
// mistaken unit far more often than a real wish for delivery at once.
const earliest = 978307200

var (
	// date(1) and PHP's @1706933106, and the /Date(1706933106000+0100)/ of .NET.
	wrappedNumber = regexp.MustCompile(`^(?:@(.+)|/Date\((\d+)(?:[-+]\d{4})?\)/)$`)
	packedDate    = regexp.MustCompile(`^20\d\d(?:0[1-9]|1[0-2])[0-3]\d(?:\d{4}|\d{6}|\d{9})?(?:\.\d+)?$`)
)

// Instant reads a point in time: a Unix time in seconds, milliseconds,
// microseconds or nanoseconds, as text or as 8 big-endian bytes, or a date and
// time. One that carries no offset is read in zone, and refused if zone is nil.
// The result is in UTC.
func Instant(value []byte, zone *time.Location) (time.Time, error) {
	instant, err := readInstant(value, zone)
	if err != nil {
		return time.Time{}, err
	}
	if instant.Unix() < earliest {
		return time.Time{}, errTooEarly
	}
	return instant.UTC(), nil
}

func readInstant(value []byte, zone *time.Location) (time.Time, error) {
	if isBinaryLong(value) {
		return binaryInstant(value)
	}
	if len(value) > maxLength {
		return time.Time{}, errNotInstant
	}
	// What programs mostly send needs no tidying, and so no allocation.
	if instant, ok := rfc3339(value); ok {
		return instant, nil
	}
	if digits, rest := cutDigits(string(value)); rest == "" && (len(digits) == 10 || len(digits) == 13) {
		return unixInstant(decimal{whole: digits})
	}

	text := tidy(string(value))
	if packedDate.MatchString(text) {
		return time.Time{}, errDigitsOnly
	}
	if match := wrappedNumber.FindStringSubmatch(text); match != nil {
		text = match[1] + match[2]
	}
	if number, rest, err := cutDecimal(text); err == nil && rest == "" {
		return unixInstant(number)
	}
	return writtenInstant(text, zone)
}

// rfc3339 reads exactly 2006-01-02T15:04:05[.fraction](Z|+07:00). time.Parse
// would allocate a location for the offset.
func rfc3339(value []byte) (time.Time, bool) {
	offset, last := 0, len(value)-1
	switch {
	case len(value) < len("2006-01-02T15:04:05Z") || value[10] != 'T':
		return time.Time{}, false
	case value[last] == 'Z':
		value = value[:last]
	case (value[last-5] == '+' || value[last-5] == '-') && value[last-2] == ':':
		hours, _ := cutDigits(string(value[last-4 : last-2]))
		minutes, _ := cutDigits(string(value[last-1:]))
		offset = smallNumber(hours)*3600 + smallNumber(minutes)*60
		if len(hours) != 2 || len(minutes) != 2 || minutes[0] > '5' || offset > maxOffset {
			return time.Time{}, false
		}
		if value[last-5] == '-' {
			offset = -offset
		}
		value = value[:last-5]
	default:
		return time.Time{}, false
	}
	var buffer [32]byte
	if len(value) >= len(buffer) {
		return time.Time{}, false
	}
	wall, err := time.Parse(time.RFC3339, string(append(append(buffer[:0], value...), 'Z')))
	return wall.Add(-time.Duration(offset) * time.Second), err == nil
}

// unixInstant tells the unit by the size of the number. The ranges cannot be
// confused: 10^11 seconds is in the year 5138, and 10^11 milliseconds in 1973.
func unixInstant(number decimal) (time.Time, error) {
	whole, ok := decimal{whole: number.whole}.times(1)
	if !ok {
		return time.Time{}, ErrOutOfRange
	}
	instant, unit := unixWhole(whole)
	if instant.Unix() < 1e9 {
		return time.Time{}, errTooEarly
	}
	fraction, _ := decimal{fraction: number.fraction}.times(int64(unit))
	return instant.Add(time.Duration(fraction)), nil
}

func unixWhole(n int64) (instant time.Time, unit time.Duration) {
	switch {
	case n < 1e11:
		return time.Unix(n, 0), time.Second
	case n < 1e14:
		return time.UnixMilli(n), time.Millisecond
	case n < 1e17:
		return time.UnixMicro(n), time.Microsecond
	}
	return time.Unix(0, n), time.Nanosecond
}

// isBinaryLong reports whether value is 8 bytes that are not text.
func isBinaryLong(value []byte) bool {
	return len(value) == 8 && strings.ContainsFunc(string(value), func(r rune) bool {
		return r < ' ' && !isBlank(r) || r > '~'
	})
}

func binaryInstant(value []byte) (time.Time, error) {
	const year2100InMilliseconds = 4102444800000
	big, little := binary.BigEndian.Uint64(value), binary.LittleEndian.Uint64(value)
	// .NET's BitConverter is little-endian, and its bytes read backwards can
	// pass for nanoseconds.
	if big > year2100InMilliseconds && little >= 1e9 && little <= year2100InMilliseconds {
		return time.Time{}, errByteOrder
	}
	if big > math.MaxInt64 || value[0] > ' ' && big != math.MaxInt64 {
		return time.Time{}, errNotInstant
	}
	instant, _ := unixWhole(int64(big))
	return instant, nil
}
