package api

import (
	"net/http"
	"strconv"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/operator"
)

func (s *server) listLetters(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	limit, err := pageLimit(query)
	if err != nil {
		return err
	}
	filter := operator.LetterFilter{Code: query.Get("code"), ID: query.Get("id"), Target: query.Get("target")}
	page, err := s.operator.Letters(r.Context(), filter, query.Get("cursor"), limit)
	return answer(w, http.StatusOK, page, err)
}

func (s *server) getLetter(w http.ResponseWriter, r *http.Request) error {
	partition, partitionErr := strconv.ParseInt(r.PathValue("partition"), 10, 32)
	offset, offsetErr := strconv.ParseInt(r.PathValue("offset"), 10, 64)
	if partitionErr != nil || offsetErr != nil {
		return refuse(operator.CodeBadRequest, "the partition and the offset must be whole numbers")
	}
	letter, err := s.operator.Letter(r.Context(), operator.LetterRef{Partition: int32(partition), Offset: offset})
	defer s.awaitTurn(letter.Value)()
	return answer(w, http.StatusOK, letter, err)
}

func (s *server) replayLetters(w http.ResponseWriter, r *http.Request) error {
	replay, err := readBody[operator.Replay](w, r)
	if err != nil {
		return err
	}
	results, err := s.operator.Replay(r.Context(), replay)
	if err != nil {
		return err
	}
	sent := 0
	for _, result := range results {
		if result.Error == nil {
			sent++
		}
	}
	s.log.Info("replayed dead letters for the API", zap.Int("asked", len(results)), zap.Int("sent", sent), zap.String("client", r.RemoteAddr))
	return answer(w, http.StatusOK, map[string][]operator.Replayed{"results": results}, nil)
}
