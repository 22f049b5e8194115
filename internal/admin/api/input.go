package api

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/delaybridge/delaybridge/internal/admin"
)

// maxBodyBytes has room for a value of Kafka's default limit, 1 MiB, in base64.
const maxBodyBytes = 2 << 20

// checkQuery refuses what it does not know, since a misspelt filter would silently match everything.
func checkQuery(r *http.Request, known []string) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return refuse(admin.CodeBadRequest, "the query cannot be read; percent-encode its values")
	}
	for name := range query {
		if !slices.Contains(known, name) {
			return refuse(admin.CodeBadRequest, "%.64q is not a parameter of this route, which takes %q", name, known)
		}
	}
	return nil
}

func readBody[Body any](w http.ResponseWriter, r *http.Request) (body Body, err error) {
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&body); err == nil {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return body, nil
		} else if err == nil {
			err = errors.New("something follows the first value")
		}
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return body, refuse(codeTooLarge, "the body is over %d bytes; write a larger request straight to Kafka", maxBodyBytes)
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		return body, refuse(admin.CodeBadRequest, "%s cannot be this JSON %.40s", mistyped.Field, mistyped.Value)
	}
	return body, refuse(admin.CodeBadRequest, "the body is not the JSON object that this route takes: %.200s", strings.TrimPrefix(err.Error(), "json: "))
}

func pageLimit(query url.Values) (int, error) {
	if query.Get("limit") == "" {
		return admin.DefaultLimit, nil
	}
	limit, err := strconv.Atoi(query.Get("limit"))
	if err != nil {
		return 0, refuse(admin.CodeBadRequest, "limit must be a whole number")
	}
	return limit, nil
}

func scheduleID(r *http.Request) (string, error) {
	id := r.PathValue("id")
	switch r.URL.Query().Get("id_encoding") {
	case "":
	case "base64url":
		decoded, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(id, "="))
		if err != nil {
			return "", refuse(admin.CodeBadRequest, "the id is not base64url")
		}
		id = string(decoded)
	default:
		return "", refuse(admin.CodeBadRequest, "id_encoding must be base64url, or left out")
	}
	if id == "" {
		return "", refuse(admin.CodeBadRequest, "the path has no id")
	}
	return id, nil
}
