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

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/admin/console"
	"github.com/delaybridge/delaybridge/internal/settings"
)

const (
	prefix = "/api/v1"
	// An id takes the rest of the path, so that its slashes need no escaping. A ServeMux allows nothing after that, so serve finds the suffix.
	schedule, historySuffix = "/schedules/{id...}", "/history"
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

func (r route) writes() bool {
	return r.method != http.MethodGet && !strings.HasSuffix(r.path, "/preview")
}

type server struct {
	admin    *admin.Admin
	mayWrite func() error
	log      *zap.Logger
	calls    chan struct{}
	encoding sync.Mutex
}

func (s *server) routes() []route {
	return []route{
		{http.MethodGet, "/schedules", []string{"target", "id_prefix", "label", "from", "to", "cursor", "limit"}, s.listSchedules},
		{http.MethodPost, "/schedules", nil, s.createSchedule},
		{http.MethodGet, schedule + historySuffix, []string{"id_encoding", "cursor", "limit"}, s.getHistory},
		{http.MethodGet, schedule, []string{"id_encoding"}, s.getSchedule},
		{http.MethodPatch, schedule, []string{"id_encoding", "preview"}, s.moveSchedule},
		{http.MethodDelete, schedule, []string{"id_encoding", "revision", "wait"}, s.cancelSchedule},
		{http.MethodGet, "/labels/{label...}", nil, s.countLabel},
		{http.MethodDelete, "/labels/{label...}", nil, s.cancelLabel},
		{http.MethodPost, "/preview", nil, s.preview},
		{http.MethodGet, "/stats", nil, s.stats},
		{http.MethodGet, "/targets", nil, s.listTargets},
		{http.MethodPut, "/targets/{topic}", nil, s.steerTarget},
		{http.MethodGet, "/dead-letters", []string{"code", "id", "target", "reason", "state", "cursor", "limit"}, s.listLetters},
		{http.MethodGet, "/dead-letters/{partition}/{offset}", nil, s.getLetter},
		{http.MethodPost, "/dead-letters/replay", nil, s.replayLetters},
		{http.MethodPost, "/dead-letters/preview", nil, s.previewReplay},
		{http.MethodPost, "/dead-letters/dismiss", nil, s.dismissLetters},
		{http.MethodGet, "/access", nil, serveRights},
		{http.MethodGet, "/openapi.yaml", nil, serveDescription},
	}
}

// Handler serves the API under /api/ and the console under /, to those whom the settings admit.
// While mayWrite fails, so does every call that would write to Kafka.
func Handler(s settings.Settings, op *admin.Admin, mayWrite func() error, log *zap.Logger) http.Handler {
	srv := &server{admin: op, mayWrite: mayWrite, log: log, calls: make(chan struct{}, maxCalls)}
	byPath := make(map[string][]route)
	for _, r := range srv.routes() {
		path := strings.TrimSuffix(r.path, historySuffix)
		byPath[path] = append(byPath[path], r)
	}
	api := http.NewServeMux()
	for path, routes := range byPath {
		api.HandleFunc(prefix+path, func(w http.ResponseWriter, r *http.Request) { srv.serve(w, r, routes) })
	}
	api.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		writeError(w, refuse(admin.CodeNotFound, "there is no such route; see %s/openapi.yaml", prefix))
	})

	rules := newAccess(s, log)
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
		if strings.HasSuffix(candidate.path, historySuffix) && !s.asksForHistory(r) {
			continue
		}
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
	if to.writes() && rightsOf(r).ReadOnly {
		return refuse(codeForbidden, "this token may only look; a change needs BRIDGE_API_TOKEN")
	}
	if err := checkQuery(r, to.parameters); err != nil {
		return err
	}
	if err := s.mayWrite(); err != nil && to.writes() {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
	defer cancel()
	select {
	case s.calls <- struct{}{}:
	case <-ctx.Done():
		return refuse(admin.CodeUnavailable, "too many calls are in progress; try again")
	}
	t := turn{leave: sync.OnceFunc(func() { <-s.calls }), caller: r.Context()}
	defer t.leave()
	setDeadlines(w, callTimeout)
	r = r.WithContext(context.WithValue(ctx, turnKey{}, t))
	if key := r.Header.Get(idempotencyKey); key != "" && to.writes() {
		return s.once(w, r, key, to)
	}
	return to.handle(w, r)
}

// Without deadlines, a stalled client would keep its turn for ever.
func setDeadlines(w http.ResponseWriter, work time.Duration) {
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(work))
	_ = connection.SetWriteDeadline(time.Now().Add(work + callTimeout))
}

// turn is a call's place among the few that run at a time.
type turn struct {
	leave  func()
	caller context.Context
}

type turnKey struct{}

// leaveTurn lets a call wait without holding others up. The context ends only when the caller goes.
func leaveTurn(w http.ResponseWriter, r *http.Request, wait time.Duration) context.Context {
	t, _ := r.Context().Value(turnKey{}).(turn)
	t.leave()
	setDeadlines(w, wait+time.Second)
	return t.caller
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
