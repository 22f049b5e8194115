package api

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/delaybridge/delaybridge/internal/admin"
)

// The failures that only HTTP has.
const (
	codeUnauthorized admin.Code = "unauthorized"
	codeForbidden    admin.Code = "forbidden"
	codeBadMethod    admin.Code = "bad-method"
	codeTooLarge     admin.Code = "too-large"
)

var statuses = map[admin.Code]int{
	admin.CodeBadRequest:    http.StatusBadRequest,
	codeUnauthorized:        http.StatusUnauthorized,
	codeForbidden:           http.StatusForbidden,
	admin.CodeNotFound:      http.StatusNotFound,
	codeBadMethod:           http.StatusMethodNotAllowed,
	admin.CodeChanged:       http.StatusConflict,
	admin.CodeStateTopicOff: http.StatusConflict,
	admin.CodeEventsOff:     http.StatusConflict,
	codeTooLarge:            http.StatusRequestEntityTooLarge,
	admin.CodeUnavailable:   http.StatusServiceUnavailable,
}

func refuse(code admin.Code, format string, args ...any) *admin.Error {
	return &admin.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// answer writes the body, unless there is an error, which it passes on.
func answer[Body any](w http.ResponseWriter, status int, body Body, err error) error {
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a client that has gone cannot be told
	return nil
}

func writeError(w http.ResponseWriter, err error) {
	failure := admin.Explain(err)
	status, known := statuses[failure.Code]
	if !known {
		status = http.StatusUnprocessableEntity // a request that intake would refuse
	}
	_ = answer(w, status, map[string]*admin.Error{"error": failure}, nil)
}
