package api

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/delaybridge/delaybridge/internal/operator"
)

// The failures that only HTTP has.
const (
	codeUnauthorized operator.Code = "unauthorized"
	codeForbidden    operator.Code = "forbidden"
	codeBadMethod    operator.Code = "bad-method"
	codeTooLarge     operator.Code = "too-large"
)

var statuses = map[operator.Code]int{
	operator.CodeBadRequest:  http.StatusBadRequest,
	codeUnauthorized:         http.StatusUnauthorized,
	codeForbidden:            http.StatusForbidden,
	operator.CodeNotFound:    http.StatusNotFound,
	codeBadMethod:            http.StatusMethodNotAllowed,
	operator.CodeChanged:     http.StatusConflict,
	codeTooLarge:             http.StatusRequestEntityTooLarge,
	operator.CodeUnavailable: http.StatusServiceUnavailable,
}

func refuse(code operator.Code, format string, args ...any) *operator.Error {
	return &operator.Error{Code: code, Message: fmt.Sprintf(format, args...)}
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
	failure := operator.Explain(err)
	status, known := statuses[failure.Code]
	if !known {
		status = http.StatusUnprocessableEntity // a request that intake would refuse
	}
	_ = answer(w, status, map[string]*operator.Error{"error": failure}, nil)
}
