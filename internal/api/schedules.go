package api

import (
	"net/http"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/operator"
)

func (s *server) listSchedules(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	limit, err := pageLimit(query)
	if err != nil {
		return err
	}
	filter := operator.Filter{Target: query.Get("target"), IDPrefix: query.Get("id_prefix"), From: query.Get("from"), To: query.Get("to")}
	page, err := s.operator.List(r.Context(), filter, query.Get("cursor"), limit)
	return answer(w, http.StatusOK, page, err)
}

func (s *server) getSchedule(w http.ResponseWriter, r *http.Request) error {
	id, err := scheduleID(r)
	if err != nil {
		return err
	}
	schedule, err := s.operator.Get(r.Context(), id)
	defer s.awaitTurn(schedule.Value)()
	return answer(w, http.StatusOK, schedule, err)
}

func (s *server) preview(w http.ResponseWriter, r *http.Request) error {
	request, err := readBody[operator.Request](w, r)
	if err != nil {
		return err
	}
	plan, err := s.operator.Preview(request)
	return answer(w, http.StatusOK, plan, err)
}

func (s *server) createSchedule(w http.ResponseWriter, r *http.Request) error {
	request, err := readBody[operator.Request](w, r)
	if err != nil {
		return err
	}
	receipt, err := s.operator.Create(r.Context(), request)
	return s.accept(w, r, "schedule", receipt, err)
}

func (s *server) moveSchedule(w http.ResponseWriter, r *http.Request) error {
	id, err := scheduleID(r)
	if err != nil {
		return err
	}
	move, err := readBody[operator.Move](w, r)
	if err != nil {
		return err
	}
	receipt, err := s.operator.Move(r.Context(), id, move)
	return s.accept(w, r, "move", receipt, err)
}

func (s *server) cancelSchedule(w http.ResponseWriter, r *http.Request) error {
	id, err := scheduleID(r)
	if err != nil {
		return err
	}
	receipt, err := s.operator.Cancel(r.Context(), id)
	return s.accept(w, r, "cancel", receipt, err)
}

// accept logs a change, since in Kafka it looks like any producer's request.
func (s *server) accept(w http.ResponseWriter, r *http.Request, action string, receipt operator.Receipt, err error) error {
	if err == nil {
		s.log.Info("sent a request for the API", zap.String("action", action), zap.String("source", receipt.Source), zap.String("client", r.RemoteAddr))
	}
	return answer(w, http.StatusAccepted, receipt, err)
}

func (s *server) stats(w http.ResponseWriter, r *http.Request) error {
	stats, err := s.operator.Stats(r.Context())
	return answer(w, http.StatusOK, stats, err)
}
