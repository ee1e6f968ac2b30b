// Package server serves a detector over HTTP, as one http.Handler.
//
// Nothing that it logs, counts or puts in an error message comes from a request's text.
package server

import (
	"context"
	_ "embed"
	"log/slog"
	"net/http"
	"strings"
	"time"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/service"
)

// Defaults for the zero fields of a Config.
const (
	DefaultMaxBodyBytes = service.DefaultMaxBodyBytes
	DefaultQueue        = service.DefaultQueue
	DefaultQueueTimeout = service.DefaultQueueTimeout
	DefaultTimeout      = service.DefaultTimeout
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
	// Policy is a built-in policy's name, or a policy file, which is read again at each Reload.
	// A policy among the Options is laid over it, as piicrf.WithPolicy describes.
	Policy string
	// CacheBytes is the memory for remembering where the values of earlier texts were. A Reload empties the cache,
	// and requests with different Authorization headers share nothing in it.
	CacheBytes int
	// PresidioUTF16 makes Presidio's routes count UTF-16 units, as JavaScript does, and not code points.
	PresidioUTF16 bool
	// PresidioSkipUnknown makes /analyze pass over entities that it cannot find, with a warning in the log.
	PresidioSkipUnknown bool
}

// Server is an http.Handler. Its routes are described in openapi.json, which it serves too.
type Server struct {
	service *service.Service
	config  Config
}

//go:embed openapi.json
var openAPI []byte

// New loads the detector and returns a server that is ready.
func New(ctx context.Context, config Config) (*Server, error) {
	shared, err := service.New(ctx, service.Config{
		Open: config.Open, Options: config.Options, MaxBodyBytes: config.MaxBodyBytes, Queue: config.Queue,
		QueueTimeout: config.QueueTimeout, Timeout: config.Timeout, Logger: config.Logger,
		Policy: config.Policy, CacheBytes: config.CacheBytes,
		NotFound: "no such route; GET /openapi.json lists them",
	})
	if err != nil {
		return nil, err
	}
	s := &Server{shared, config}
	s.post("/v1/detect", s.withModel(s.detect))
	s.post("/v1/detect/batch", s.withModel(s.detectBatch))
	s.post("/v1/redact", s.withModel(s.redact))
	s.post("/v1/redact/batch", s.withModel(s.redactBatch))
	s.post("/v1/redact/messages", s.withModel(s.redactMessages))
	s.post("/v1/restore", s.withoutModel(restore))
	s.post("/analyze", s.withModel(s.analyze))
	s.post("/anonymize", s.withoutModel(s.anonymize))
	shared.Handle(http.MethodGet, "/supportedentities", s.supportedEntities)
	shared.Handle(http.MethodGet, "/health", shared.Ready)
	shared.Handle(http.MethodGet, "/openapi.json", func(w http.ResponseWriter, _ *http.Request) error {
		service.Write(w, http.StatusOK, openAPI)
		return nil
	})
	return s, nil
}

// ServeHTTP answers one request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.service.ServeHTTP(w, r) }

// Reload opens the detector anew and switches to it without losing a request. If it cannot be opened,
// the old one goes on serving. Reload returns when the old one's last request has finished.
func (s *Server) Reload(ctx context.Context) error { return s.service.Reload(ctx) }

// Close waits for the running requests and frees the detector. Later requests get 503, so call
// http.Server.Shutdown first.
func (s *Server) Close() error { return s.service.Close() }

// work turns a request's body into the value to answer with.
type work func(r *http.Request, body []byte) (answer any, err error)

func (s *Server) post(path string, do work) {
	s.service.Handle(http.MethodPost, path, func(w http.ResponseWriter, r *http.Request) error {
		if !s.authorized(r) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			return service.Refuse(http.StatusUnauthorized, "send the server's token as `Authorization: Bearer TOKEN`")
		}
		body, err := s.service.ReadBody(r)
		if err != nil {
			return err
		}
		answer, err := do(r, body)
		if err != nil {
			return err
		}
		return service.WriteJSON(w, http.StatusOK, answer)
	})
}

func (s *Server) withModel(do func(context.Context, service.Engine, []byte) (any, error)) work {
	return func(r *http.Request, body []byte) (answer any, err error) {
		err = s.service.Run(r, len(body), func(ctx context.Context, engine service.Engine) error {
			answer, err = do(ctx, engine, body)
			return err
		})
		return answer, err
	}
}

func (s *Server) withoutModel(do func([]byte) (any, error)) work {
	return func(r *http.Request, body []byte) (answer any, err error) {
		err = s.service.RunWithoutModel(r, func() error {
			answer, err = do(body)
			return err
		})
		return answer, err
	}
}

func (s *Server) authorized(r *http.Request) bool {
	if s.config.Token == "" {
		return true
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return service.SameToken(token, s.config.Token) && strings.EqualFold(scheme, "Bearer")
}
