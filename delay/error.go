package delay

import (
	"errors"
	"strconv"

	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

// A Code is the kind of a refusal, as a dead letter gives it in [HeaderErrorCode].
type Code string

// The reasons for a dead letter.
const (
	CodeMissingHeader Code = "missing-header" // no target, no time, or a cancel with no id
	CodeBadValue      Code = "bad-value"      // a value that cannot be read or is ambiguous
	CodeUnknownHeader Code = "unknown-header" // an unknown name under delay-
	CodeConflict      Code = "conflict"       // headers that exclude each other
	CodeOverLimit     Code = "over-limit"     // too far ahead, too long or too large
	CodeTargetDenied  Code = "target-denied"  // a topic that the bridge may not deliver to
	CodeUndeliverable Code = "undeliverable"  // the broker will not take the delivery
	CodeExpired       Code = "expired"        // it could not go within its delay-expire-after
)

// An Error is a refused request. Every error of this package's Parse and
// builders is an *Error.
type Error struct {
	Code Code
	// Message names the header, its value and the fix. Values are quoted and
	// cut short, so it is safe to log.
	Message string
}

// Error returns the code and the message.
func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

// refuse returns the error `delay-for "30" ` + complaint.
func (f *fields) refuse(code Code, which field, complaint string) error {
	return &Error{Code: code, Message: f.describe(which) + " " + complaint}
}

// unreadable reports an error of package timeparse or cron.
func (f *fields) unreadable(which field, cause error) error {
	if errors.Is(cause, timeparse.ErrOutOfRange) {
		return f.refuse(CodeOverLimit, which, cause.Error())
	}
	return f.refuse(CodeBadValue, which, cause.Error())
}

func (f *fields) describe(which field) string {
	return fieldNames[which] + " " + quote(f[which])
}

func quote[T string | []byte](value T) string {
	const longestShown = 64
	if len(value) > longestShown {
		return strconv.Quote(string(value[:longestShown])) + "..."
	}
	return strconv.Quote(string(value))
}
