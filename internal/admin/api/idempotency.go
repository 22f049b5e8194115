package api

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"

	"github.com/delaybridge/delaybridge/internal/admin"
)

const idempotencyKey = "Idempotency-Key"

// heldReply is a reply that has yet to be sent.
type heldReply struct {
	http.ResponseWriter
	status int
	body   bytes.Buffer
}

func (h *heldReply) WriteHeader(status int)      { h.status = status }
func (h *heldReply) Write(b []byte) (int, error) { return h.body.Write(b) }
func (h *heldReply) Unwrap() http.ResponseWriter { return h.ResponseWriter }

// once gives a repeat of a call that succeeded the first reply, and does nothing again.
// The key stands for one URL and body, so that a corrected call is a new one.
func (s *server) once(w http.ResponseWriter, r *http.Request, key string, to route) error {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBodyBytes+1))
	if err != nil {
		return refuse(admin.CodeBadRequest, "the body could not be read: %v", err)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	digest := sha256.Sum256(append(fmt.Appendf(nil, "%q %s %s\n", key, r.Method, r.URL.RequestURI()), body...))

	var failure error
	kept, err := s.admin.Once(r.Context(), fmt.Sprintf("%.16x", digest), callTimeout+admin.MaxWait, func() []byte {
		held := &heldReply{ResponseWriter: w}
		if failure = to.handle(held, r); failure != nil {
			return nil
		}
		return append(binary.BigEndian.AppendUint16(nil, uint16(held.status)), held.body.Bytes()...)
	})
	if failure != nil {
		return failure
	} else if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(binary.BigEndian.Uint16(kept)))
	_, _ = w.Write(kept[2:]) // a client that has gone cannot be told
	return nil
}
