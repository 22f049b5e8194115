package timeparse

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Duration and Instant accept just what the first grammar of requests did, and a replay relies on
// that to tell what was refused then. A new form belongs here, as a respelling into one of theirs.

var errCronAsDuration = errors.New("is a cron expression; move it to delay-cron")

var (
	eventBridgeRate = regexp.MustCompile(`(?i)^rate ?\((.+)\)$`)
	eventBridgeAt   = regexp.MustCompile(`(?i)^at ?\((.+)\)$`)
	cronLike        = regexp.MustCompile(`(?i)^cron ?\(|\* \*|\* \?|\? \*|^@(?:hour|dai|week|month|year)ly$`)
	// Jackson's LocalDate and LocalDateTime, less their spaces.
	jacksonDate    = regexp.MustCompile(`^\[(\d{4}),(\d\d?),(\d\d?)(?:,(\d\d?),(\d\d?)(?:,(\d\d?)(?:,(\d{1,9}))?)?)?\]$`)
	pacificSummer  = regexp.MustCompile(`(?i)\bPDT\b`)
	roundedByExcel = regexp.MustCompile(`^\d(?:[.,]\d{1,6})?[Ee]\+\d{2,3}$`)
)

// AnyPeriod is [Duration] with calendar months and years, and EventBridge's rate(5 minutes).
func AnyPeriod(text string) (Period, error) {
	period, err := readPeriod(text)
	if err == nil || len(text) > maxLength {
		return period, err
	}
	tidied := tidy(text)
	if match := eventBridgeRate.FindStringSubmatch(tidied); match != nil {
		return readPeriod(match[1])
	}
	if cronLike.MatchString(tidied) {
		return Period{}, errCronAsDuration
	}
	return period, err
}

// AnyInstant is [Instant] with EventBridge's at(2030-01-31T09:00:00), Jackson's [2030,1,31,9,0],
// and PDT.
func AnyInstant(value []byte, zone *time.Location) (time.Time, error) {
	instant, err := Instant(value, zone)
	if err == nil || len(value) > maxLength {
		return instant, err
	}
	text := tidy(string(value))
	if match := eventBridgeAt.FindStringSubmatch(text); match != nil {
		return Instant([]byte(match[1]), zone)
	}
	if match := jacksonDate.FindStringSubmatch(strings.ReplaceAll(text, " ", "")); match != nil {
		date := []byte(strings.Join(match[1:4], "-"))
		if match[4] != "" {
			date = fmt.Appendf(date, " %s:%02d:%02d.%09d", match[4], smallNumber(match[5]), smallNumber(match[6]), smallNumber(match[7]))
		}
		return Instant(date, zone)
	}
	if errors.Is(err, errAbbreviation) && InPacificSummer(value) {
		if pacific, err := Zone("America/Los_Angeles"); err == nil {
			return Instant(value, pacific)
		}
	}
	return instant, err
}

// InPacificSummer reports whether an instant is in PDT. That has one meaning, but PST is Manila's too.
func InPacificSummer(value []byte) bool { return pacificSummer.Match(value) }

// LooksRounded reports whether value is a long number as a spreadsheet shortens it: 1.89608E+12.
func LooksRounded(value []byte) bool { return roundedByExcel.Match(Trim(value)) }
