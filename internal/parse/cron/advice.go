package cron

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

var (
	errRate        = errors.New("is a rate; move it to delay-every")
	errOneTime     = errors.New("is a single time; move it to delay-until")
	errSpace       = errors.New("has a space inside a list or range, which splits the field in two; remove the space")
	errBareYear    = errors.New("looks like EventBridge's fields, which end in a year; put them inside cron( ), or leave the year out")
	errSecondsLast = errors.New("looks as if its seconds come last, as in croniter; put them first")
	errTrailing    = errors.New("has text after its fields, such as a command or a comment; remove it")
)

var (
	rateForm    = regexp.MustCompile(`(?i)^rate ?\(`)
	atForm      = regexp.MustCompile(`(?i)^at ?\(`)
	splitList   = regexp.MustCompile(`\w[,/-] [\w*]|[\w*] [,/-] ?\d|\w [,-] ?[A-Za-z]{3}`)
	onlyLetters = regexp.MustCompile(`^[A-Za-z]+$`)
	commandLike = regexp.MustCompile(`^(?:[#/.~$]|[a-z_]{4,})`)
)

// blame finds the habit behind an expression that was refused. Each of these shifts the fields, so
// that the first one to fail is not the one at fault.
func blame(text string, refusal error) error {
	words := strings.Fields(text)
	text = strings.Join(words, " ")
	last := len(words) - 1
	switch {
	case rateForm.MatchString(text):
		return errRate
	case atForm.MatchString(text):
		return errOneTime
	case last < 1:
		return refusal
	case isZone(words[last]) && readable(words[:last]), isZone(words[0]) && readable(words[1:]):
		return errZonePrefix
	case splitList.MatchString(text):
		return errSpace
	case strings.HasSuffix(text, ")"):
		return refusal
	case len(words) == fieldCount && yearLike.MatchString(words[last]):
		return errYear
	case len(words) == fieldCount && words[last] == "*" && (words[2] == "?" || words[4] == "?"):
		return errBareYear
	}
	for _, count := range [...]int{fieldCount, fieldCount - 1, 1} {
		if count == weekdayField && count == last && onlyLetters.MatchString(words[last]) {
			continue // more likely a misspelt weekday, without which the other fields would shift
		}
		if count <= last && commandLike.MatchString(words[count]) && !longName.MatchString(strings.ToUpper(words[count])) && readable(words[:count]) {
			return errTrailing
		}
	}
	// A weekday in the month's place is the one sure sign: a number could be any slip.
	if len(words) == fieldCount && checkField(monthField, strings.ToUpper(words[monthField])) != nil &&
		strings.ContainsAny(strings.ToUpper(words[monthField]), "MTWFS") && readable(slices.Concat(words[last:], words[:last])) {
		return errSecondsLast
	}
	return refusal
}

func isZone(word string) bool {
	_, err := timeparse.Zone(word[strings.Index(word, "=")+1:])
	return err == nil
}

func readable(words []string) bool {
	_, err := parseExpression(strings.Join(words, " "))
	return err == nil
}

// doubts says where another scheduler would read the expression otherwise.
func (e *expression) doubts() []string {
	var doubts []string
	switch bothDays := e.spec.Dom&wildcard == 0 && e.spec.Dow&wildcard == 0; {
	case bothDays && e.hasSeconds:
		doubts = append(doubts, "restricts both day fields, and fires when either matches; Spring wants both to match")
	case bothDays && (e.fields[dayField][0] == '*' || e.fields[weekdayField][0] == '*'):
		doubts = append(doubts, "restricts both day fields, and fires when either matches; a crontab wants both to match if one starts with *")
	}
	if slices.ContainsFunc(strings.Split(e.fields[weekdayField], ","), func(item string) bool { return stepOf(item) > 1 }) {
		doubts = append(doubts, "has a step in its day-of-week field, counted over 0 (Sunday) to 7 (Sunday again); "+
			"Spring and Quartz count otherwise, so list the days by name")
	}
	return doubts
}
