package api

import (
	"net/http"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/admin"
)

func (s *server) listSchedules(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	limit, err := pageLimit(query)
	if err != nil {
		return err
	}
	// An empty variable in a script must not list, and then act on, everything.
	if query.Has("label") && query.Get("label") == "" {
		return refuse(admin.CodeBadRequest, "the label is empty; give one, or leave the parameter out")
	}
	filter := admin.Filter{Target: query.Get("target"), IDPrefix: query.Get("id_prefix"), Label: query.Get("label"), From: query.Get("from"), To: query.Get("to")}
	page, err := s.admin.List(r.Context(), filter, query.Get("cursor"), limit)
	return answer(w, http.StatusOK, page, err)
}

func (s *server) getSchedule(w http.ResponseWriter, r *http.Request) error {
	id, err := scheduleID(r)
	if err != nil {
		return err
	}
	schedule, err := s.admin.Get(r.Context(), id)
	defer s.awaitTurn(schedule.Value)()
	return answer(w, http.StatusOK, schedule, err)
}

func (s *server) preview(w http.ResponseWriter, r *http.Request) error {
	request, err := readBody[admin.Request](w, r)
	if err != nil {
		return err
	}
	plan, err := s.admin.Preview(request)
	return answer(w, http.StatusOK, plan, err)
}

func (s *server) createSchedule(w http.ResponseWriter, r *http.Request) error {
	request, err := readBody[admin.Request](w, r)
	if err != nil {
		return err
	}
	receipt, err := s.admin.Create(r.Context(), request)
	return s.accept(w, r, "schedule", receipt, err)
}

func (s *server) moveSchedule(w http.ResponseWriter, r *http.Request) error {
	id, err := scheduleID(r)
	if err != nil {
		return err
	}
	move, err := readBody[admin.Move](w, r)
	if err != nil {
		return err
	}
	switch query := r.URL.Query(); {
	case query.Get("preview") == "true":
		plan, err := s.admin.PreviewMove(r.Context(), id, move)
		return answer(w, http.StatusOK, plan, err)
	case query.Has("preview") && query.Get("preview") != "false":
		return refuse(admin.CodeBadRequest, "preview must be true or false; nothing was moved")
	}
	move.Call = r.Header.Get(idempotencyKey)
	receipt, err := s.admin.Move(r.Context(), id, move)
	return s.accept(w, r, "move", receipt, err)
}

func (s *server) accept(w http.ResponseWriter, r *http.Request, action string, receipt admin.Receipt, err error) error {
	if err == nil {
		s.logRequest(r, action, receipt.Source)
	}
	return answer(w, http.StatusAccepted, receipt, err)
}

// logRequest logs a change, since in Kafka it looks like any producer's request.
func (s *server) logRequest(r *http.Request, action, source string) {
	s.log.Info("sent a request for the API", zap.String("action", action), zap.String("source", source), zap.String("client", r.RemoteAddr))
}

func (s *server) stats(w http.ResponseWriter, r *http.Request) error {
	stats, err := s.admin.Stats(r.Context())
	return answer(w, http.StatusOK, stats, err)
}
