package cron

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file respells the forms of Quartz and EventBridge that the first grammar of requests
// refused. It must change nothing that that grammar accepted; see [Schedule.Foreign].

var (
	errYear              = errors.New("limits the year; write * there or leave the year out, and bound the loop with delay-until and delay-end")
	errEventBridgeFields = errors.New("needs EventBridge's 6 fields inside cron( ): minute, hour, day of month, month, day of week and year")
	errEventBridgeDay    = errors.New("has a bad day-of-week field; inside cron( ) write 1 to 7, from Sunday, or SUN to SAT")
	errSevenFieldDays    = errors.New("has a year field and a numbered weekday, which Quartz counts from Sunday and cron from Monday; write the day's name, such as MON")
)

var (
	eventBridgeForm = regexp.MustCompile(`^CRON ?\((.*)\)$`)
	yearLike        = regexp.MustCompile(`^\d{4}\b`)
	weekdayNumber   = regexp.MustCompile(`(?:^|[,-])\d+`)
	openWeekdayStep = regexp.MustCompile(`(^|,)([A-Z]{3})/`)
	paddedWeekday   = regexp.MustCompile(`(^|[,-])0(\d)`)
	nearLastDay     = regexp.MustCompile(`^L-\d\d?W$`)
)

// fromEventBridge turns the inside of cron( ) into six fields with seconds first.
func fromEventBridge(fields []string) ([]string, error) {
	if len(fields) != fieldCount {
		return nil, errEventBridgeFields
	}
	fields = append([]string{"0"}, fields...)
	var err error
	named := weekdayNumber.ReplaceAllStringFunc(fields[weekdayField], func(match string) string {
		digits := strings.TrimLeft(match, ",-")
		number, _ := strconv.Atoi(digits) // too many digits give a number out of range
		if number < 1 || number > len(weekdays) {
			err = errEventBridgeDay
			return match
		}
		return strings.TrimSuffix(match, digits) + weekdays[number-1]
	})
	if err != nil {
		return nil, err
	}
	// Its week ends on Saturday, where cron's goes on to a second Sunday.
	fields[weekdayField] = openWeekdayStep.ReplaceAllString(named, "$1$2-SAT/")
	return withoutYear(fields)
}

// withoutYear drops the seventh field, if it allows every year.
func withoutYear(fields []string) ([]string, error) {
	switch year := fields[fieldCount]; {
	case yearLike.MatchString(year), strings.HasPrefix(year, "*/") && year != "*/1":
		return nil, errYear
	case year != "*" && year != "?" && year != "*/1":
		return nil, errFieldCount
	case numberedWeekday.MatchString(fields[weekdayField]):
		return nil, errSevenFieldDays
	}
	return fields[:fieldCount], nil
}

// respell rewrites what the library would refuse in the fields, though it has one meaning.
func (e *expression) respell() {
	before := slices.Clone(e.fields)
	day, weekday := &e.fields[dayField], &e.fields[weekdayField]
	*weekday = paddedWeekday.ReplaceAllString(*weekday, "$1$2")
	if *day == "?" && *weekday == "L" {
		*weekday = "SAT" // the last day of Quartz's week
	}
	if nearLastDay.MatchString(*day) && (*weekday == "?" || *weekday == "*") {
		*day, e.nearestWeekday = strings.TrimSuffix(*day, "W"), true
	}
	for place, field := range e.fields {
		items := strings.Split(field, ",")
		for i, item := range items {
			items[i] = withoutIdleStep(place, item)
		}
		e.fields[place] = strings.Join(items, ",")
	}
	e.foreign = e.foreign || !slices.Equal(before, e.fields)
}

// withoutIdleStep turns 30/30 into 30: the step reaches the end of its range and leaves only the start.
func withoutIdleStep(place int, item string) string {
	span, _, _ := strings.Cut(item, "/")
	if step := stepOf(item); step < 2 || step > fieldRules[place].length || checkField(place, item) == nil ||
		!fieldRules[place].shape.MatchString(item) || checkField(place, span) != nil || place == weekdayField && stepsPastSunday(item) {
		return item
	}
	if span == "*" {
		return fieldRules[place].first
	}
	start, _, _ := strings.Cut(span, "-")
	return start
}

// stepOf returns 0 for an item with no step that can be read.
func stepOf(item string) int {
	_, digits, _ := strings.Cut(item, "/")
	step, _ := strconv.Atoi(digits)
	return step
}
