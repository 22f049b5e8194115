package api

import (
	"net/http"

	"github.com/delaybridge/delaybridge/internal/admin"
)

func (s *server) cancelSchedule(w http.ResponseWriter, r *http.Request) error {
	id, err := scheduleID(r)
	if err != nil {
		return err
	}
	query := r.URL.Query()
	if query.Has("revision") && query.Get("revision") == "" {
		return admin.ErrEmptyRevision
	}
	if !query.Has("wait") {
		receipt, err := s.admin.Cancel(r.Context(), id, query.Get("revision"))
		return s.accept(w, r, "cancel", receipt, err)
	}
	wait, err := admin.ParseWait(query.Get("wait"))
	if err != nil {
		return err
	}
	watch := s.admin.WatchResult(r.Context(), id)
	receipt, err := s.admin.Cancel(r.Context(), id, query.Get("revision"))
	if err != nil {
		return err
	}
	s.logRequest(r, "cancel", receipt.Source)
	verdict := watch.Await(leaveTurn(w, r, wait), receipt, wait)
	if verdict.Result == "" {
		return answer(w, http.StatusAccepted, verdict, nil)
	}
	return answer(w, http.StatusOK, verdict, nil)
}

func (s *server) cancelLabel(w http.ResponseWriter, r *http.Request) error {
	receipt, err := s.admin.CancelAll(r.Context(), r.PathValue("label"))
	if err == nil {
		s.logRequest(r, "cancel-all", receipt.Source)
	}
	return answer(w, http.StatusAccepted, receipt, err)
}

func (s *server) countLabel(w http.ResponseWriter, r *http.Request) error {
	count, err := s.admin.CountLabel(r.Context(), r.PathValue("label"))
	return answer(w, http.StatusOK, count, err)
}
