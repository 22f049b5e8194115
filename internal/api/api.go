// Package api serves the HTTP API that openapi.yaml describes, and the console beside it.
package api

import (
	"context"
	_ "embed"
	"net/http"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/console"
	"github.com/delaybridge/delaybridge/internal/operator"
	"github.com/delaybridge/delaybridge/internal/settings"
)

const (
	prefix = "/api/v1"
	// callTimeout bounds the work of one call, and the time to send its body.
	callTimeout = 20 * time.Second
	// maxCalls bounds memory, since a call may hold a whole record several times over.
	maxCalls = 8
	// largeValue is the size from which replies are encoded one at a time. Escapes can make one six times larger.
	largeValue = 256 << 10
)

//go:embed openapi.yaml
var description []byte

// route is one operation. Its handler writes a reply, or returns the error to reply with.
type route struct {
	method, path string
	parameters   []string // of the query
	handle       func(http.ResponseWriter, *http.Request) error
}

type server struct {
	operator *operator.Operator
	log      *zap.Logger
	calls    chan struct{}
	encoding sync.Mutex
}

func (s *server) routes() []route {
	// An id takes the rest of the path, so that its slashes need no escaping.
	const schedule = "/schedules/{id...}"
	idEncoding := []string{"id_encoding"}
	return []route{
		{http.MethodGet, "/schedules", []string{"target", "id_prefix", "from", "to", "cursor", "limit"}, s.listSchedules},
		{http.MethodPost, "/schedules", nil, s.createSchedule},
		{http.MethodGet, schedule, idEncoding, s.getSchedule},
		{http.MethodPatch, schedule, idEncoding, s.moveSchedule},
		{http.MethodDelete, schedule, idEncoding, s.cancelSchedule},
		{http.MethodPost, "/preview", nil, s.preview},
		{http.MethodGet, "/stats", nil, s.stats},
		{http.MethodGet, "/dead-letters", []string{"code", "id", "target", "cursor", "limit"}, s.listLetters},
		{http.MethodGet, "/dead-letters/{partition}/{offset}", nil, s.getLetter},
		{http.MethodPost, "/dead-letters/replay", nil, s.replayLetters},
		{http.MethodGet, "/openapi.yaml", nil, serveDescription},
	}
}

// Handler serves the API under /api/ and the console under /, to those whom the settings admit.
func Handler(s settings.Settings, op *operator.Operator, log *zap.Logger) http.Handler {
	srv := &server{operator: op, log: log, calls: make(chan struct{}, maxCalls)}
	byPath := make(map[string][]route)
	for _, r := range srv.routes() {
		byPath[r.path] = append(byPath[r.path], r)
	}
	api := http.NewServeMux()
	for path, routes := range byPath {
		api.HandleFunc(prefix+path, func(w http.ResponseWriter, r *http.Request) { srv.serve(w, r, routes) })
	}
	api.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		writeError(w, refuse(operator.CodeNotFound, "there is no such route; see %s/openapi.yaml", prefix))
	})

	rules := newAccess(s)
	if rules.closed() {
		log.Warn("the API and the console are off: " + closedReason)
	}
	mux := http.NewServeMux()
	mux.Handle("/api/", rules.guardAPI(api))
	mux.Handle("/", rules.guardConsole(console.Handler()))
	return mux
}

// serve picks the method itself, because a ServeMux would refuse one in plain text.
func (s *server) serve(w http.ResponseWriter, r *http.Request, routes []route) {
	var allowed []string
	for _, candidate := range routes {
		if candidate.method == r.Method {
			if err := s.call(w, r, candidate); err != nil {
				writeError(w, err)
			}
			return
		}
		allowed = append(allowed, candidate.method)
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	writeError(w, refuse(codeBadMethod, "this route takes %s", strings.Join(allowed, ", ")))
}

func (s *server) call(w http.ResponseWriter, r *http.Request, to route) error {
	if err := checkQuery(r, to.parameters); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
	defer cancel()
	select {
	case s.calls <- struct{}{}:
		defer func() { <-s.calls }()
	case <-ctx.Done():
		return refuse(operator.CodeUnavailable, "too many calls are in progress; try again")
	}

	// Without these, a stalled client would keep its turn for ever.
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(callTimeout))
	_ = connection.SetWriteDeadline(time.Now().Add(2 * callTimeout))
	return to.handle(w, r.WithContext(ctx))
}

// awaitTurn is called before a message is encoded, and its result afterwards.
func (s *server) awaitTurn(value []byte) (done func()) {
	if len(value) < largeValue {
		return func() {}
	}
	s.encoding.Lock()
	return s.encoding.Unlock
}

func serveDescription(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(description) // a client that has gone cannot be told
	return nil
}
