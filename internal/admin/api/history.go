package api

import (
	"net/http"
	"strings"
)

// asksForHistory goes by the path as it was sent, in which an id's own slash may be escaped. Without
// a query, the path may also be the unescaped one of a pending id that ends in the suffix, which comes first.
func (s *server) asksForHistory(r *http.Request) bool {
	path := r.PathValue("id")
	if r.Method != http.MethodGet || !strings.HasSuffix(path, historySuffix) || !strings.HasSuffix(r.URL.EscapedPath(), historySuffix) {
		return false
	}
	return r.URL.RawQuery != "" || !s.admin.IsPending(r.Context(), path)
}

func (s *server) getHistory(w http.ResponseWriter, r *http.Request) error {
	r.SetPathValue("id", strings.TrimSuffix(r.PathValue("id"), historySuffix))
	id, err := scheduleID(r)
	if err != nil {
		return err
	}
	limit, err := pageLimit(r.URL.Query())
	if err != nil {
		return err
	}
	history, err := s.admin.History(r.Context(), id, r.URL.Query().Get("cursor"), limit)
	return answer(w, http.StatusOK, history, err)
}
