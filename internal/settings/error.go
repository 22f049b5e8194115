package settings

import "errors"

// Error is a bad setting: something that only a change of configuration can fix.
type Error struct {
	Variable string
	Problem  string
}

func (e *Error) Error() string { return e.Variable + ": " + e.Problem }

// Invalid reports a bad setting, also one that shows only at run time, such as a compacted
// request topic. The problem must hold no secret.
func Invalid(variable, problem string) error {
	return &Error{Variable: variable, Problem: problem}
}

// IsInvalid reports whether err is or wraps a bad setting.
func IsInvalid(err error) bool {
	_, found := errors.AsType[*Error](err)
	return found
}
