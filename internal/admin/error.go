package admin

import (
	"errors"
	"fmt"

	"github.com/delaybridge/delaybridge/delay"
)

// Code is the kind of a failure: one of those below, or the delay.Code of a refused request.
type Code string

// The codes that are not about a request's headers.
const (
	CodeBadRequest Code = "bad-request"
	CodeNotFound   Code = "not-found"
	// CodeChanged means that acting would undo or repeat something that has happened since.
	CodeChanged Code = "changed"
	// CodeStateTopicOff means that the action needs the state topic.
	CodeStateTopicOff Code = "state-topic-off"
	// CodeEventsOff means that the answer needs the events topic.
	CodeEventsOff Code = "events-off"
	// CodeUnavailable means that Kafka or Redis failed, so that trying again may help.
	CodeUnavailable Code = "unavailable"
)

// Error is a failure as a caller is told of it. Users' text in Message is quoted.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Explain classifies any error of this package.
func Explain(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if refusal, ok := errors.AsType[*delay.Error](err); ok {
		return &Error{Code(refusal.Code), refusal.Message}
	}
	return &Error{CodeUnavailable, err.Error()}
}

func refuse(code Code, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}
