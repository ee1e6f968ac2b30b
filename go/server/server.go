// Package server serves a detector over HTTP, as one http.Handler.
//
// Nothing that it logs, counts or puts in an error message comes from a request's text.
package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	_ "embed"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	piicrf "github.com/piicrf/piicrf/go"
)

// Defaults for the zero fields of a Config.
const (
	DefaultMaxBodyBytes = 1 << 20
	DefaultQueue        = 256
	DefaultQueueTimeout = 30 * time.Second
	DefaultTimeout      = 10 * time.Minute
)

// Config sets up a Server. Only Open is required.
type Config struct {
	// Open loads the detector, at the start and at each Reload.
	Open func(context.Context) (*piicrf.Detector, error)
	// Options apply to every request, unless it gives its own.
	Options []piicrf.Option
	// Token, if set, must come as a bearer token with each POST.
	Token string
	// MaxBodyBytes is the largest request body.
	MaxBodyBytes int64
	// Queue is how many short requests are held at once, running or waiting. Longer ones get a share of it.
	Queue int
	// QueueTimeout limits the wait for a turn, and Timeout the work after it.
	QueueTimeout, Timeout time.Duration
	// Logger is slog.Default() if nil.
	Logger *slog.Logger
}

// Server is an http.Handler. Its routes are described in openapi.json, which it serves too.
type Server struct {
	config  Config
	mux     *http.ServeMux
	lanes   []*lane
	metrics *metrics
	loaded  loaded
}

//go:embed openapi.json
var openAPI []byte

// New loads the detector and returns a server that is ready.
func New(ctx context.Context, config Config) (*Server, error) {
	if config.Open == nil {
		return nil, errors.New("server: Config.Open is required")
	}
	if config.MaxBodyBytes < 0 || config.Queue < 0 || config.QueueTimeout < 0 || config.Timeout < 0 {
		return nil, errors.New("the body limit, queue size and time-outs must not be negative")
	}
	config.MaxBodyBytes = cmp.Or(config.MaxBodyBytes, DefaultMaxBodyBytes)
	config.Queue = cmp.Or(config.Queue, DefaultQueue)
	config.QueueTimeout = cmp.Or(config.QueueTimeout, DefaultQueueTimeout)
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	s := &Server{config: config, mux: http.NewServeMux(), lanes: newLanes(config.Queue)}
	s.metrics = newMetrics(s.lanes)
	detector, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	s.loaded.current = &generation{detector: detector}
	for _, route := range s.routes() {
		s.mux.Handle(route.path, s.observed(route.path, only(route.method, route.handle)))
	}
	s.mux.Handle("/", s.observed("other", func(http.ResponseWriter, *http.Request) error {
		return refuse(http.StatusNotFound, "no such route; GET /openapi.json lists them")
	}))
	return s, nil
}

// ServeHTTP answers one request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// handler either writes a 200 answer, or writes nothing and returns why.
type handler func(http.ResponseWriter, *http.Request) error

type route struct {
	method, path string
	handle       handler
}

func (s *Server) routes() []route {
	return []route{
		{http.MethodPost, "/v1/detect", s.post(s.detect)},
		{http.MethodPost, "/v1/detect/batch", s.post(s.detectBatch)},
		{http.MethodPost, "/v1/redact", s.post(s.redact)},
		{http.MethodPost, "/v1/redact/batch", s.post(s.redactBatch)},
		{http.MethodPost, "/analyze", s.post(s.analyze)},
		{http.MethodPost, "/anonymize", s.post(anonymize)},
		{http.MethodGet, "/healthz", healthy},
		{http.MethodGet, "/readyz", s.ready},
		{http.MethodGet, "/metrics", s.metrics.serve},
		{http.MethodGet, "/openapi.json", func(w http.ResponseWriter, _ *http.Request) error {
			write(w, http.StatusOK, openAPI)
			return nil
		}},
	}
}

func only(method string, next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if r.Method != method && (r.Method != http.MethodHead || method != http.MethodGet) {
			w.Header().Set("Allow", method)
			return refuse(http.StatusMethodNotAllowed, "this route takes %s", method)
		}
		return next(w, r)
	}
}

func healthy(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, http.StatusOK, map[string]string{"status": "ok"})
}

func (s *Server) ready(w http.ResponseWriter, r *http.Request) error {
	_, release, err := s.loaded.acquire()
	if err != nil {
		return err
	}
	release()
	return healthy(w, r)
}

// work turns a request body into the value to answer with.
type work func(ctx context.Context, detector *piicrf.Detector, body []byte) (any, error)

// post checks the token, reads the body, waits for a turn, and does the work within the time limit.
func (s *Server) post(do work) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if !s.authorized(r) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			return refuse(http.StatusUnauthorized, "send the server's token as `Authorization: Bearer TOKEN`")
		}
		body, lane, err := s.admit(r)
		if err != nil {
			return err
		}
		defer lane.leave()
		answer, err := s.takeTurn(r.Context(), lane, body, do)
		if err != nil {
			return err
		}
		return writeJSON(w, http.StatusOK, answer)
	}
}

func (s *Server) takeTurn(ctx context.Context, lane *lane, body []byte, do work) (any, error) {
	if err := lane.start(ctx, s.config.QueueTimeout); err != nil {
		return nil, err
	}
	defer lane.finish()
	detector, release, err := s.loaded.acquire()
	if err != nil {
		return nil, err
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	return do(ctx, detector, body)
}

func (s *Server) authorized(r *http.Request) bool {
	if s.config.Token == "" {
		return true
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Hashes have one length, so the comparison's time says nothing about the token's.
	got, want := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(s.config.Token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}
