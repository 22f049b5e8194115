package timeparse

import (
	"errors"
	"math"
	"regexp"
	"strings"
	"time"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
	// unevenUnit stands for months and years.
	unevenUnit time.Duration = math.MaxInt64
)

// ErrUneven is the error for months or years where a fixed length is needed.
var ErrUneven = errors.New("counts months or years, which have no fixed length; write days, as in 30d")

var (
	errNotDuration = errors.New("is not a duration; write one such as 30s, 1h30m, 7d or PT30M")
	errNoUnit      = errors.New("has a number with no unit; add one, as in 30s or 30ms")
	errPartMonth   = errors.New("has a fraction of a month or year; write whole months, or days as in 45d")
	errCapitalM    = errors.New("could mean minutes or months; write min or months")
	errUnitOrder   = errors.New("repeats a unit or has a small one before a large one; write it as in 1d2h30m")
	errShortClock  = errors.New("could mean hours and minutes or minutes and seconds; write units, as in 1h30m or 1m30s")
)

// Duration reads a length of time: numbers with units (1h30m, 2 hours and 5
// minutes), ISO 8601 (PT30M) or a clock reading (1 day, 2:00:00). A day is 24
// hours. With [ErrOutOfRange] it returns the limit that was passed, so that the
// caller can tell the sign.
func Duration(text string) (time.Duration, error) {
	period, err := readPeriod(text)
	if period.calendar {
		return 0, ErrUneven
	}
	return period.Exact, err
}

// A Period is so many calendar months, and then a fixed length.
type Period struct {
	Months int
	Exact  time.Duration
	// calendar is set even if the months cancel out.
	calendar bool
}

func (p Period) negated() Period { return Period{-p.Months, -p.Exact, p.calendar} }

func readPeriod(text string) (Period, error) {
	if len(text) > maxLength {
		return Period{}, errNotDuration
	}
	// What programs mostly send needs no tidying, and so no allocation.
	if length, err := plainDuration(text); err == nil {
		return length, nil
	}
	return wordedDuration(tidy(text))
}

func wordedDuration(text string) (Period, error) {
	lower := strings.ToLower(text)
	if loneCapitalM.MatchString(text) {
		return Period{}, errCapitalM
	}
	if match := negatedPhrase.FindStringSubmatch(lower); match != nil {
		length, err := plainDuration(match[1] + match[2])
		return length.negated(), err
	}
	if match := clockDuration.FindStringSubmatch(lower); match != nil {
		return readClockDuration(match)
	}
	if shortClock.MatchString(lower) {
		return Period{}, errShortClock
	}
	lower = phrase.FindStringSubmatch(lower)[1]
	if lower == "half an hour" {
		return Period{Exact: time.Hour / 2}, nil
	}
	return plainDuration(article.ReplaceAllString(lower, "1 "))
}

var (
	loneCapitalM = regexp.MustCompile(`^(?i:in |after |every )?[-+]?[\d.,]+ ?M(?i: from now| later)?$`)
	// Kotlin's -(1h 30m), and PostgreSQL's @ 5 mins ago.
	negatedPhrase = regexp.MustCompile(`^(?:-\((.+)\)|(?:@ )?(.+) ago)$`)
	phrase        = regexp.MustCompile(`^(?:in |after |every |@ )?(.*?)(?: from now| later)?$`)
	article       = regexp.MustCompile(`^(?:an?|one) `)
	shortClock    = regexp.MustCompile(`(?:^|[ +-])\d+:\d+(?:\.\d+)?$`)
	clockDuration = regexp.MustCompile(`^([-+]?)(?:(\d+)( ?d(?:ays?)?,? |[.: ]))??([-+]?)(\d+):([0-5]?\d):([0-5]?\d)(?:[.,](\d+))?$`)
)

func plainDuration(text string) (Period, error) {
	sign, rest := cutSign(text)
	if rest != "" && rest[0]|0x20 == 'p' {
		length, err := isoDuration(rest[1:])
		if sign < 0 {
			length = length.negated()
		}
		return length, err
	}
	return unitDuration(text)
}

// unitDuration reads numbers with units, largest first. A sign holds until the
// next one, which suits both Go's -1h30m and PostgreSQL's -1 days +2 hours.
func unitDuration(text string) (Period, error) {
	var total sum
	negative, previous := false, unevenUnit
	for first := true; first || text != ""; first = false {
		sign, unsigned := cutSign(text)
		if sign != 0 {
			negative = sign < 0
		}
		number, rest, err := cutDecimal(unsigned)
		if errors.Is(err, errComma) {
			return Period{}, errComma
		}
		if err != nil {
			return Period{}, errNotDuration
		}
		if rest == "" {
			if first && number.isZero() {
				return Period{}, nil
			}
			return Period{}, errNoUnit
		}
		name, rest := cutUnitName(strings.TrimPrefix(rest, " "))
		unit := unitNamed(name)
		switch {
		case unit == 0, strings.HasPrefix(rest, "-"):
			// The dash of 1h-30m is more likely a joiner than a minus.
			return Period{}, errNotDuration
		case unit == unevenUnit && !number.isZero():
			if err := total.addMonths(number, name[0] == 'y', negative); err != nil {
				return Period{}, err
			}
		case name == "m" && total.lastMonths == 12 && previous == unevenUnit:
			return Period{}, errCapitalM // 1y6m
		case unit != unevenUnit && unit >= previous:
			return Period{}, errUnitOrder
		case unit != unevenUnit:
			total.add(number, unit, negative)
			previous = unit
		}
		text = skipJoiner(rest)
	}
	return total.result()
}

func cutUnitName(text string) (name, rest string) {
	end := 0
	for end < len(text) && (isLetter(text[end]) || text[end] >= 0x80) {
		end++
	}
	return text[:end], text[end:]
}

func skipJoiner(text string) string {
	for _, joiner := range [...]string{", and ", " and ", ", ", ",", " "} {
		if rest, found := strings.CutPrefix(text, joiner); found && rest != "" {
			return rest
		}
	}
	return text
}

// unitNamed returns 0 for an unknown name.
func unitNamed(name string) time.Duration {
	switch name {
	case "ns", "nsec", "nsecs", "nanos", "nanosecond", "nanoseconds":
		return time.Nanosecond
	case "us", "\u00b5s", "\u03bcs", "usec", "usecs", "micros", "microsecond", "microseconds":
		return time.Microsecond
	case "ms", "msec", "msecs", "milli", "millis", "millisecond", "milliseconds":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return day
	case "w", "wk", "wks", "week", "weeks":
		return week
	case "mo", "mos", "mon", "mons", "month", "months", "y", "yr", "yrs", "year", "years":
		return unevenUnit
	}
	return 0
}

// isoDuration reads what follows the P of an ISO 8601 duration. Each part may
// have a sign of its own, as in Java's PT-1H-30M.
func isoDuration(text string) (Period, error) {
	var total sum
	afterT, previous := false, unevenUnit
	for first := true; first || text != ""; first = false {
		if !afterT && text != "" && text[0]|0x20 == 't' {
			afterT, text = true, text[1:]
		}
		sign, rest := cutSign(text)
		var number decimal
		number.whole, rest = cutDigits(rest)
		if rest != "" && (rest[0] == '.' || rest[0] == ',') {
			number.fraction, rest = cutDigits(rest[1:])
		}
		if number == (decimal{}) || rest == "" {
			return Period{}, errNotDuration
		}
		switch unit := isoUnit(rest[0]|0x20, afterT); {
		case unit == unevenUnit && !number.isZero():
			if err := total.addMonths(number, rest[0]|0x20 == 'y', sign < 0); err != nil {
				return Period{}, err
			}
		case unit == unevenUnit:
		case unit == 0 || unit >= previous:
			return Period{}, errNotDuration
		default:
			total.add(number, unit, sign < 0)
			previous = unit
		}
		text = rest[1:]
	}
	return total.result()
}

func isoUnit(letter byte, afterT bool) time.Duration {
	switch {
	case afterT && letter == 'h':
		return time.Hour
	case afterT && letter == 'm':
		return time.Minute
	case afterT && letter == 's':
		return time.Second
	case !afterT && letter == 'd':
		return day
	case !afterT && letter == 'w':
		return week
	case !afterT && (letter == 'm' || letter == 'y'):
		return unevenUnit
	}
	return 0
}

// readClockDuration reads a match of clockDuration.
func readClockDuration(match []string) (Period, error) {
	leadingSign, days, daysMark, clockSign := match[1], match[2], match[3], match[4]
	// Python's "-1 day, 23:59:55" is five seconds ago: there the sign belongs
	// to the days alone. In .NET's "-1.02:00:00" it covers everything.
	daysInWords := strings.Contains(daysMark, "d")
	clockNegative := clockSign == "-" || clockSign == "" && leadingSign == "-" && !daysInWords
	// No program prints a day or more of hours after a bare count of days, so
	// 00:30:00:00 is something else, such as a time code.
	if hours := match[5]; days != "" && !daysInWords && (len(hours) > 2 || smallNumber(hours) > 23) {
		return Period{}, errNotDuration
	}

	var total sum
	total.add(decimal{whole: days}, day, leadingSign == "-")
	total.add(decimal{whole: match[5]}, time.Hour, clockNegative)
	total.add(decimal{whole: match[6]}, time.Minute, clockNegative)
	total.add(decimal{match[7], match[8]}, time.Second, clockNegative)
	return total.result()
}

// A sum adds up the parts of a duration and remembers an overflow.
type sum struct {
	length     time.Duration
	overflowed bool
	months     int
	lastMonths int // in the last calendar unit that was added, or 0
}

func (s *sum) addMonths(number decimal, years, negative bool) error {
	unit := 1
	if years {
		unit = 12
	}
	if s.length != 0 || s.lastMonths != 0 && unit >= s.lastMonths {
		return errUnitOrder
	}
	if !(decimal{fraction: number.fraction}).isZero() {
		return errPartMonth
	}
	const beyondAnyLimit = 12_000 // and within what the calendar can count
	months, ok := number.times(int64(unit))
	if !ok || months > beyondAnyLimit {
		months = beyondAnyLimit
	}
	if negative {
		months = -months
	}
	s.months, s.lastMonths = s.months+int(months), unit
	return nil
}

func (s *sum) add(number decimal, unit time.Duration, negative bool) {
	if s.overflowed {
		return
	}
	nanoseconds, ok := number.times(int64(unit))
	part := time.Duration(nanoseconds)
	switch {
	case negative && (!ok || s.length < -math.MaxInt64+part):
		s.length, s.overflowed = -math.MaxInt64, true
	case negative:
		s.length -= part
	case !ok || s.length > math.MaxInt64-part:
		s.length, s.overflowed = math.MaxInt64, true
	default:
		s.length += part
	}
}

func (s *sum) result() (Period, error) {
	period := Period{Months: s.months, Exact: s.length, calendar: s.lastMonths != 0}
	if s.overflowed {
		return period, ErrOutOfRange
	}
	return period, nil
}
