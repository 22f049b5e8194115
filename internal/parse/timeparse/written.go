package timeparse

import (
	"errors"
	"regexp"
	"strings"
	"time"
)

var (
	errDayOrMonth   = errors.New("could have the day or the month first; write the year first, as in 2030-01-31T09:00:00Z")
	errNoSuchDate   = errors.New("names a date or time that does not exist; check its day, month and hour")
	errWrongWeekday = errors.New("names a weekday that is not that date's; correct one of them")
)

// The parts of a written date and time. Each is cut out of the text wherever
// it stands, which covers every order that languages and commands print.
var (
	// Go's monotonic reading, JavaScript's long zone name, Temporal's calendar.
	remark       = regexp.MustCompile(`(?: m=[-+][\d.]+|\[u-ca=iso8601\])$`)
	zoneComment  = regexp.MustCompile(`([-+]\d{4}) \([^()]*\)$`)
	namedZone    = regexp.MustCompile(`\[!?([^\[\]]+)\]$| ([A-Za-z]+/[\w/+-]+)$`)
	packedStamp  = regexp.MustCompile(`(?i)^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)?`)
	yearLastDate = regexp.MustCompile(`(?:^| )\d\d?[-/.]\d\d?[-/.]\d{2,4}\b`)

	yearFirstDate = regexp.MustCompile(`(?:^\+|\b)(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:T|_|(Z)$|\b)`)
	timeOfDay     = regexp.MustCompile(`\b(\d\d?)(?::(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?: ?([AP])\.?M\b\.?)?| ?([AP])\.?M\b\.?)`)
	numericOffset = regexp.MustCompile(` ((?:UTC?|GMT)?[-+]\d[\d:]*)(?: |$)`)
	dayThenMonth  = regexp.MustCompile(`\b(\d\d?)(?:ST|ND|RD|TH|\.)?(?: OF)?[ /-]([A-Z]{3,9})\b\.?[/-]?`)
	monthThenDay  = regexp.MustCompile(`\b([A-Z]{3,9})\.?[ -](\d\d?)(?:ST|ND|RD|TH)?\b-?`)
	weekdayName   = regexp.MustCompile(`\b(SUN|MON|TUE|WED|THU|FRI|SAT)(?:DAY|S|SDAY|NESDAY|R|RS|RSDAY|URDAY)?\b\.?`)
	loneYear      = regexp.MustCompile(`(?:^|[ ,])(\d{4}|\d\d)\b`)
	filler        = regexp.MustCompile(`,|\b(?:AT|ON|THE)\b`)
	abbreviation  = regexp.MustCompile(`^[A-Z]{1,5}$`)
)

// A stamp is a date and time taken apart, before its zone is applied.
type stamp struct {
	rest string // what has not been read yet

	year, month, day           int
	hour, minute, second, nano int
	hasClock                   bool
	weekday                    string
	offset                     int // seconds east of UTC
	hasOffset                  bool
	abbreviation               string
	zoneName                   string
}

func writtenInstant(text string, zone *time.Location) (time.Time, error) {
	text = zoneComment.ReplaceAllString(remark.ReplaceAllString(text, ""), "$1")
	if match := packedStamp.FindStringSubmatch(text); match != nil {
		clock := strings.TrimSuffix(strings.Join(match[4:], ":"), ":")
		text = strings.Join(match[1:4], "-") + " " + clock + text[len(match[0]):]
	}
	if yearLastDate.MatchString(text) {
		return time.Time{}, errDayOrMonth
	}
	s := stamp{rest: text}
	if err := s.read(); err != nil {
		return time.Time{}, err
	}
	wall, err := s.wall()
	if err != nil {
		return time.Time{}, err
	}
	return s.place(wall, zone)
}

// cut removes the first match of pattern from the unread text and returns it.
func (s *stamp) cut(pattern *regexp.Regexp) []string {
	bounds := pattern.FindStringSubmatchIndex(s.rest)
	if bounds == nil {
		return nil
	}
	match := make([]string, len(bounds)/2)
	for i := range match {
		if start := bounds[2*i]; start >= 0 {
			match[i] = s.rest[start:bounds[2*i+1]]
		}
	}
	s.rest = s.rest[:bounds[0]] + " " + s.rest[bounds[1]:]
	return match
}

func (s *stamp) read() error {
	if match := s.cut(namedZone); match != nil {
		s.zoneName = match[1] + match[2]
	}
	s.rest = strings.ToUpper(s.rest)
	if match := s.cut(weekdayName); match != nil {
		s.weekday = match[1]
	}
	date := s.cut(yearFirstDate)
	if err := s.readClock(); err != nil {
		return err
	}
	if s.hasClock && !s.readOffsets() {
		return errNotInstant
	}
	if date != nil {
		s.rest += date[4]
		s.year, s.month, s.day = smallNumber(date[1]), smallNumber(date[2]), smallNumber(date[3])
	} else if !s.readWordedDate() {
		return errNotInstant
	}
	s.abbreviation = strings.TrimSpace(filler.ReplaceAllString(s.rest, " "))
	if s.abbreviation != "" && !abbreviation.MatchString(s.abbreviation) {
		return errNotInstant
	}
	// An offset outranks an abbreviation, but must not hide words that matter.
	if s.abbreviation == "AM" || s.abbreviation == "PM" || s.abbreviation == "BC" {
		return errNotInstant
	}
	return nil
}

func (s *stamp) readClock() error {
	match := s.cut(timeOfDay)
	if match == nil {
		return nil
	}
	s.hasClock = true
	s.hour, s.minute, s.second = smallNumber(match[1]), smallNumber(match[2]), smallNumber(match[3])
	s.nano = smallNumber((match[4] + "000000000")[:9])
	if half := match[5] + match[6]; half != "" {
		if s.hour < 1 || s.hour > 12 {
			return errNoSuchDate
		}
		s.hour %= 12
		if half == "P" {
			s.hour += 12
		}
	}
	return nil
}

// readOffsets allows several if they agree, as in Go's "+0545 +0545".
func (s *stamp) readOffsets() bool {
	for match := s.cut(numericOffset); match != nil; match = s.cut(numericOffset) {
		offset, ok := readOffset(match[1])
		if !ok || s.hasOffset && offset != s.offset {
			return false
		}
		s.offset, s.hasOffset = offset, true
	}
	return true
}

func (s *stamp) readWordedDate() bool {
	if match := dayThenMonth.FindStringSubmatch(s.rest); match != nil && monthNamed(match[2]) != 0 {
		s.cut(dayThenMonth)
		s.day, s.month = smallNumber(match[1]), monthNamed(match[2])
	} else if match := s.cut(monthThenDay); match != nil {
		s.month, s.day = monthNamed(match[1]), smallNumber(match[2])
	}
	year := s.cut(loneYear)
	if year == nil || s.month == 0 {
		return false
	}
	s.year = smallNumber(year[1])
	if len(year[1]) == 2 {
		// In "03 Feb 24" either number could be the year. The mail and cookie
		// formats that print this also print a weekday, which tells.
		s.year += 2000
		return s.weekday != ""
	}
	return true
}

// monthNamed returns 1 to 12 for the start of an English month name, else 0.
func monthNamed(name string) int {
	for month := time.January; month <= time.December; month++ {
		if strings.HasPrefix(strings.ToUpper(month.String()), name) {
			return int(month)
		}
	}
	return 0
}

// wall returns the clock reading as if it were UTC.
func (s *stamp) wall() (time.Time, error) {
	date := time.Date(s.year, time.Month(s.month), s.day, 0, 0, 0, 0, time.UTC)
	if s.year < 2000 {
		return time.Time{}, errTooEarly
	}
	endOfDay := s.hour == 24 && s.minute == 0 && s.second == 0 && s.nano == 0
	leapSecond := s.minute == 59 && s.second == 60
	if date.Day() != s.day || int(date.Month()) != s.month ||
		s.hour > 23 && !endOfDay || s.minute > 59 || s.second > 59 && !leapSecond {
		return time.Time{}, errNoSuchDate
	}
	if s.weekday != "" && !strings.EqualFold(s.weekday, date.Weekday().String()[:3]) {
		return time.Time{}, errWrongWeekday
	}
	return time.Date(s.year, date.Month(), s.day, s.hour, s.minute, s.second, s.nano, time.UTC), nil
}
