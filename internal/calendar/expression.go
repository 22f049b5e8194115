package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	cron "github.com/netresearch/go-cron"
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

// parser joins the two day fields with "or" when both are set, as crontab does.
var parser = cron.MustNewParser(cron.Second | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow |
	cron.Extended | cron.DowOrDom).WithMaxSearchYears(searchYears)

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
	name, mend string
	shape      *regexp.Regexp
}{
	{"second", "0 to 59", listOf(`\d\d?`, "")},
	{"minute", "0 to 59", listOf(`\d\d?`, "")},
	{"hour", "0 to 23", listOf(`\d\d?`, "")},
	{"day-of-month", "1 to 31, or L for the last", listOf(`\d\d?`, `|\?|L|LW|L-\d\d?|\d\d?W`)},
	{"month", "1 to 12 or JAN to DEC", listOf(monthWord, "")},
	{"day-of-week", "0 to 7 or SUN to SAT", listOf(weekdayWord, `|\?|`+weekdayWord+`#[1-5L]`)},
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

func parseExpression(expression string) (*cron.SpecSchedule, error) {
	fields, err := splitFields(expression)
	if err != nil {
		return nil, err
	}
	for place, field := range fields {
		// A field is tried alone so that the error can name it.
		alone := []string{"*", "*", "*", "*", "*", "*"}
		alone[place] = field
		rule := fieldRules[place]
		if !rule.shape.MatchString(field) {
			return nil, fmt.Errorf("has a bad %s field; write %s", rule.name, rule.mend)
		}
		if _, err := parser.Parse(strings.Join(alone, " ")); err != nil {
			return nil, fmt.Errorf("has a value or step out of range in its %s field; write %s", rule.name, rule.mend)
		}
	}
	parsed, err := parser.Parse(strings.Join(fields, " "))
	spec, ok := parsed.(*cron.SpecSchedule)
	if err != nil || !ok {
		return nil, errFieldCount
	}
	return spec, nil
}

// splitFields returns six fields in the library's dialect.
func splitFields(expression string) ([]string, error) {
	if len(expression) > cron.MaxSpecLength {
		return nil, errFieldCount
	}
	expression = strings.ToUpper(strings.TrimSpace(expression))
	if strings.HasPrefix(expression, "TZ=") || strings.HasPrefix(expression, "CRON_TZ=") {
		return nil, errZonePrefix
	}
	if strings.HasPrefix(expression, "@") {
		if expression = shorthands[expression]; expression == "" {
			return nil, errDescriptor
		}
	}
	fields := strings.Fields(longName.ReplaceAllStringFunc(expression, func(name string) string { return name[:3] }))
	switch len(fields) {
	case fieldCount - 1:
		fields = append([]string{"0"}, fields...)
	case fieldCount:
		if fields[dayField] == "?" && numberedWeekday.MatchString(fields[weekdayField]) {
			return nil, errQuartzDays
		}
	default:
		return nil, errFieldCount
	}
	fields[weekdayField] = lastWeekday.ReplaceAllString(fields[weekdayField], "$1#L")
	if stepsPastSunday(fields[weekdayField]) {
		return nil, errWeekdayStep
	}
	// The library refuses a step as long as its field, though it means what it says.
	for place, wholeField := range map[int]string{secondField: "/60", minuteField: "/60", hourField: "/24"} {
		if fields[place] == "*"+wholeField || fields[place] == "0"+wholeField {
			fields[place] = "0"
		}
	}
	return fields, nil
}

// stepsPastSunday finds ranges such as FRI-TUE/2, in which the library would
// count Sunday twice, as 7 and as 0.
func stepsPastSunday(field string) bool {
	number := func(word string) int {
		if named := slices.Index([]string{"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"}, word); named >= 0 {
			return named
		}
		return int(word[0] - '0')
	}
	return slices.ContainsFunc(steppedWeekdays.FindAllStringSubmatch(field, -1), func(match []string) bool {
		return number(match[1]) > number(match[2])
	})
}
