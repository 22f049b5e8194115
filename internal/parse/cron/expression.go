package cron

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	gocron "github.com/netresearch/go-cron"
)

var (
	errFieldCount  = errors.New("is not a cron expression; write 5 fields such as 0 9 * * MON-FRI, 6 with seconds first, or @daily")
	errDescriptor  = errors.New("is not a known shorthand; write @hourly, @daily, @weekly, @monthly or @yearly, or use delay-every")
	errZonePrefix  = errors.New("names a time zone; move the zone to delay-timezone")
	errWeekdayStep = errors.New("has a step over the end of the week in its day-of-week field; list the days, as in FRI,SUN,TUE")
	errQuartzDays  = errors.New("has a ? and a numbered weekday, which Quartz counts from Sunday and cron from Monday; write the day's name, such as MON")
)

// searchYears covers the rarest date: a fifth Monday in February can be 40
// years after the last.
const searchYears = 41

// wildcard is the library's mark on a field written as *, ? or */1.
const wildcard = 1 << 63

// parser joins the two day fields with "or" when both are set, as crontab does.
var parser = gocron.MustNewParser(gocron.Second | gocron.Minute | gocron.Hour | gocron.Dom | gocron.Month | gocron.Dow |
	gocron.Extended | gocron.DowOrDom).WithMaxSearchYears(searchYears)

var weekdays = []string{"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"}

var shorthands = map[string]string{
	"@YEARLY":   "0 0 1 1 *",
	"@ANNUALLY": "0 0 1 1 *",
	"@MONTHLY":  "0 0 1 * *",
	"@WEEKLY":   "0 0 * * 0",
	"@DAILY":    "0 0 * * *",
	"@MIDNIGHT": "0 0 * * *",
	"@HOURLY":   "0 * * * *",
}

// The places of the fields, once seconds are filled in.
const (
	secondField = iota
	minuteField
	hourField
	dayField
	monthField
	weekdayField
	fieldCount
)

const (
	monthWord   = `(?:\d\d?|JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)`
	weekdayWord = `(?:\d|SUN|MON|TUE|WED|THU|FRI|SAT)`
)

// fieldRules are checked before the library sees a field. It takes "," for an
// empty set, which it would search second by second for decades, and it reads
// "*-5" as "*".
var fieldRules = [fieldCount]struct {
	name, fix string
	first     string
	length    int
	shape     *regexp.Regexp
}{
	{"second", "0 to 59", "0", 60, listOf(`\d\d?`, "")},
	{"minute", "0 to 59", "0", 60, listOf(`\d\d?`, "")},
	{"hour", "0 to 23", "0", 24, listOf(`\d\d?`, "")},
	{"day-of-month", "1 to 31, or L for the last", "1", 31, listOf(`\d\d?`, `|\?|L|LW|L-\d\d?|\d\d?W`)},
	{"month", "1 to 12 or JAN to DEC", "1", 12, listOf(monthWord, "")},
	{"day-of-week", "0 to 7 or SUN to SAT", "0", 7, listOf(weekdayWord, `|\?|`+weekdayWord+`#[1-5L]`)},
}

func listOf(word, extras string) *regexp.Regexp {
	item := `(?:(?:\*|` + word + `(?:-` + word + `)?)(?:/\d\d?)?` + extras + `)`
	return regexp.MustCompile(`^` + item + `(?:,` + item + `)*$`)
}

var (
	longName        = regexp.MustCompile(`\b(?:(JAN)UARY|(FEB)RUARY|(MAR)CH|(APR)IL|(JUN)E|(JUL)Y|(AUG)UST|(SEP)TEMBER|(OCT)OBER|(NOV)EMBER|(DEC)EMBER|(SUN|MON|FRI)DAY|(TUE)SDAY|(WED)NESDAY|(THU)RSDAY|(SAT)URDAY)\b`)
	lastWeekday     = regexp.MustCompile(`\b(` + weekdayWord + `)L\b`)
	steppedWeekdays = regexp.MustCompile(`(` + weekdayWord + `)-(` + weekdayWord + `)/`)
	numberedWeekday = regexp.MustCompile(`(?:^|[,-])\d`)
)

// An expression is six fields in the library's dialect, and what the library made of them.
type expression struct {
	fields     []string
	spec       *gocron.SpecSchedule
	hasSeconds bool
	foreign    bool
	// nearestWeekday moves each matching day off the weekend, for L-5W.
	nearestWeekday bool
}

func parseExpression(text string) (*expression, error) {
	e, err := splitFields(text)
	if err != nil {
		return nil, err
	}
	// The library refuses a step as long as its field, though it means what it says.
	for place, wholeField := range map[int]string{secondField: "/60", minuteField: "/60", hourField: "/24"} {
		if e.fields[place] == "*"+wholeField || e.fields[place] == "0"+wholeField {
			e.fields[place] = "0"
		}
	}
	e.respell()
	e.fields[weekdayField] = lastWeekday.ReplaceAllString(e.fields[weekdayField], "$1#L")
	if stepsPastSunday(e.fields[weekdayField]) {
		return nil, errWeekdayStep
	}
	for place, field := range e.fields {
		if err := checkField(place, field); err != nil {
			return nil, err
		}
	}
	parsed, err := parser.Parse(strings.Join(e.fields, " "))
	if e.spec, _ = parsed.(*gocron.SpecSchedule); err != nil || e.spec == nil {
		return nil, errFieldCount
	}
	return e, nil
}

// checkField tries a field alone, so that the error can name it.
func checkField(place int, field string) error {
	rule := fieldRules[place]
	alone := []string{"*", "*", "*", "*", "*", "*"}
	alone[place] = field
	shaped := rule.shape.MatchString(field)
	if shaped {
		if _, err := parser.Parse(strings.Join(alone, " ")); err == nil {
			return nil
		}
	}
	switch {
	case slices.ContainsFunc(strings.Split(field, ","), func(item string) bool { return stepOf(item) > rule.length }):
		return fmt.Errorf("has a step longer than its %s field, and cron cannot step past the end of one; use delay-every", rule.name)
	case shaped:
		return fmt.Errorf("has a value or step out of range in its %s field; write %s", rule.name, rule.fix)
	}
	return fmt.Errorf("has a bad %s field; write %s", rule.name, rule.fix)
}

// splitFields finds the six fields in any of the layouts.
func splitFields(text string) (*expression, error) {
	text = strings.ToUpper(strings.TrimSpace(text))
	if strings.HasPrefix(text, "TZ=") || strings.HasPrefix(text, "CRON_TZ=") {
		return nil, errZonePrefix
	}
	if strings.HasPrefix(text, "@") {
		if text = shorthands[text]; text == "" {
			return nil, errDescriptor
		}
	}
	text = longName.ReplaceAllStringFunc(text, func(name string) string { return name[:3] })
	if match := eventBridgeForm.FindStringSubmatch(text); match != nil {
		fields, err := fromEventBridge(strings.Fields(match[1]))
		return &expression{fields: fields, foreign: true}, err
	}
	switch fields := strings.Fields(text); len(fields) {
	case fieldCount - 1:
		return &expression{fields: append([]string{"0"}, fields...)}, nil
	case fieldCount:
		if fields[dayField] == "?" && numberedWeekday.MatchString(fields[weekdayField]) {
			return nil, errQuartzDays
		}
		return &expression{fields: fields, hasSeconds: true}, nil
	case fieldCount + 1:
		fields, err := withoutYear(fields)
		return &expression{fields: fields, hasSeconds: true, foreign: true}, err
	}
	return nil, errFieldCount
}

// stepsPastSunday finds ranges such as FRI-TUE/2, in which the library would
// count Sunday twice, as 7 and as 0.
func stepsPastSunday(field string) bool {
	number := func(word string) int {
		if named := slices.Index(weekdays, word); named >= 0 {
			return named
		}
		return int(word[0] - '0')
	}
	return slices.ContainsFunc(steppedWeekdays.FindAllStringSubmatch(field, -1), func(match []string) bool {
		return number(match[1]) > number(match[2])
	})
}
