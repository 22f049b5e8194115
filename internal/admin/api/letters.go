package api

import (
	"net/http"
	"strconv"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/admin"
)

func (s *server) listLetters(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	limit, err := pageLimit(query)
	if err != nil {
		return err
	}
	filter := admin.LetterFilter{
		Code: query.Get("code"), ID: query.Get("id"), Target: query.Get("target"), Reason: query.Get("reason"),
		State: admin.LetterState(query.Get("state")),
	}
	page, err := s.admin.Letters(r.Context(), filter, query.Get("cursor"), limit)
	return answer(w, http.StatusOK, page, err)
}

func (s *server) getLetter(w http.ResponseWriter, r *http.Request) error {
	partition, partitionErr := strconv.ParseInt(r.PathValue("partition"), 10, 32)
	offset, offsetErr := strconv.ParseInt(r.PathValue("offset"), 10, 64)
	if partitionErr != nil || offsetErr != nil {
		return refuse(admin.CodeBadRequest, "the partition and the offset must be whole numbers")
	}
	letter, err := s.admin.Letter(r.Context(), admin.LetterRef{Partition: int32(partition), Offset: offset})
	defer s.awaitTurn(letter.Value)()
	return answer(w, http.StatusOK, letter, err)
}

func (s *server) replayLetters(w http.ResponseWriter, r *http.Request) error {
	replay, err := readBody[admin.Replay](w, r)
	if err != nil {
		return err
	}
	results, err := s.admin.Replay(r.Context(), replay)
	if err != nil {
		return err
	}
	sent := 0
	for _, result := range results {
		if result.Source != "" {
			sent++
		}
	}
	s.log.Info("replayed dead letters for the API", zap.Int("asked", len(results)), zap.Int("sent", sent), zap.String("client", r.RemoteAddr))
	return answer(w, http.StatusOK, map[string][]admin.Replayed{"results": results}, nil)
}

func (s *server) dismissLetters(w http.ResponseWriter, r *http.Request) error {
	dismissal, err := readBody[admin.Dismissal](w, r)
	if err != nil {
		return err
	}
	results, err := s.admin.Dismiss(r.Context(), dismissal)
	if err == nil {
		s.log.Info("dismissed dead letters for the API", zap.Int("asked", len(results)), zap.String("client", r.RemoteAddr))
	}
	return answer(w, http.StatusOK, map[string][]admin.Dismissed{"results": results}, err)
}

func (s *server) previewReplay(w http.ResponseWriter, r *http.Request) error {
	replay, err := readBody[admin.Replay](w, r)
	if err != nil {
		return err
	}
	overwritten, err := s.admin.Overwrites(r.Context(), replay)
	return answer(w, http.StatusOK, map[string][]admin.Overwrite{"overwrites": overwritten}, err)
}
