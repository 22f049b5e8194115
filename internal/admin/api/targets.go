package api

import (
	"net/http"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/admin"
)

func (s *server) listTargets(w http.ResponseWriter, r *http.Request) error {
	targets, err := s.admin.Targets(r.Context())
	return answer(w, http.StatusOK, targets, err)
}

func (s *server) steerTarget(w http.ResponseWriter, r *http.Request) error {
	change, err := readBody[admin.Steering](w, r)
	if err != nil {
		return err
	}
	steered, err := s.admin.Steer(r.Context(), r.PathValue("topic"), change)
	if err == nil {
		s.log.Info("set a target's policy for the API", zap.String("target", steered.Target.Target), zap.Bool("paused", steered.Paused),
			zap.Float64p("rate", steered.Rate), zap.String("client", r.RemoteAddr))
	}
	return answer(w, http.StatusOK, steered, err)
}
