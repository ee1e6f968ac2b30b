// Package service is what the sidecar's two HTTP commands share: a detector that can be reloaded, the queues in
// front of it, metrics, logs and health routes.
//
// Nothing that it logs, counts or puts in an error message comes from a request's text.
package service

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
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

// Config sets up a Service. Only Open is required.
type Config struct {
	// Open loads the detector, at the start and at each Reload.
	Open func(context.Context) (*piicrf.Detector, error)
	// Options apply to every request.
	Options []piicrf.Option
	// Policy, if set, is a built-in policy's name or a policy file, which is read at the start and at each Reload.
	// A policy among the Options is laid over it, as piicrf.WithPolicy describes.
	Policy string
	// CacheBytes is the memory for remembering texts that were searched before. With 0 there is no cache.
	CacheBytes int
	// MaxBodyBytes is the largest request body.
	MaxBodyBytes int64
	// Queue is how many short requests are held at once, running or waiting. Longer ones get a share of it.
	Queue int
	// QueueTimeout limits the wait for a turn, and Timeout the work after it.
	QueueTimeout, Timeout time.Duration
	// Logger is slog.Default() if nil.
	Logger *slog.Logger
	// Admit, if set, may refuse a request to any route before all other checks.
	Admit func(*http.Request) error
	// Caller keeps callers apart in the cache, where a quick answer would tell one what another has sent.
	// By default it is Credentials.
	Caller func(*http.Request) string
	// ErrorBody gives the JSON value that tells a client of a refusal. By default that is {"error": message}.
	ErrorBody func(*http.Request, *Refusal) any
	// NotFound is the message for a path that has no route.
	NotFound string
}

// Service is an http.Handler with the routes /healthz, /readyz and /metrics, and those given to Handle.
type Service struct {
	config  Config
	mux     *http.ServeMux
	routes  []string
	queues  *queues
	metrics *metrics
	loaded  loaded
}

// Handler either writes an answer, or writes nothing and returns why. A *Refusal reaches the client as it is.
// Other errors are logged, so they must not quote the request. An error after the answer has begun is only logged and
// counted, and cuts the connection if it wraps http.ErrAbortHandler.
type Handler func(http.ResponseWriter, *http.Request) error

// New loads the detector and returns a service that is ready.
func New(ctx context.Context, config Config) (*Service, error) {
	if config.Open == nil {
		return nil, errors.New("server: Config.Open is required")
	}
	if config.MaxBodyBytes < 0 || config.CacheBytes < 0 || config.Queue < 0 || config.QueueTimeout < 0 || config.Timeout < 0 {
		return nil, errors.New("the body limit, cache and queue sizes and time-outs must not be negative")
	}
	config.MaxBodyBytes = cmp.Or(config.MaxBodyBytes, DefaultMaxBodyBytes)
	config.Queue = cmp.Or(config.Queue, DefaultQueue)
	config.QueueTimeout = cmp.Or(config.QueueTimeout, DefaultQueueTimeout)
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	if config.Caller == nil {
		config.Caller = func(r *http.Request) string { return Credentials(r) }
	}
	s := &Service{config: config, mux: http.NewServeMux(), queues: newQueues(config.Queue)}
	s.metrics = newMetrics(s.queues, &s.loaded)
	var err error
	if s.loaded.current, err = s.open(ctx); err != nil {
		return nil, err
	}
	s.Handle(http.MethodGet, "/healthz", healthy)
	s.Handle(http.MethodGet, "/readyz", s.Ready)
	s.Handle(http.MethodGet, "/metrics", s.metrics.serve)
	s.mux.Handle("/", s.observed("other", func(http.ResponseWriter, *http.Request) error {
		return Refuse(http.StatusNotFound, "%s", cmp.Or(config.NotFound, "no such route"))
	}))
	return s, nil
}

// Handle adds a route, whose requests are logged and counted under its path. A path takes one method.
func (s *Service) Handle(method, path string, handle Handler) {
	s.routes = append(s.routes, method+" "+path)
	s.mux.Handle(path, s.observed(path, func(w http.ResponseWriter, r *http.Request) error {
		if s.config.Admit != nil {
			if err := s.config.Admit(r); err != nil {
				return err
			}
		}
		if r.Method != method && (r.Method != http.MethodHead || method != http.MethodGet) {
			w.Header().Set("Allow", method)
			return Refuse(http.StatusMethodNotAllowed, "this route takes %s", method)
		}
		return handle(w, r)
	}))
}

// Routes returns each route as "METHOD path".
func (s *Service) Routes() []string { return slices.Clone(s.routes) }

// ServeHTTP answers one request.
func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Logger returns the service's log.
func (s *Service) Logger() *slog.Logger { return s.config.Logger }

// Run waits for a turn in the queue for bodies of this size, and does the work within the time limit.
// The engine may be closed once work returns, and a reload waits until then, so talk to no slow peer inside it.
func (s *Service) Run(r *http.Request, bodyBytes int, work func(context.Context, Engine) error) error {
	return s.queues.forSize(bodyBytes).run(r.Context(), bodyBytes, s.config.QueueTimeout, func() error {
		current, err := s.loaded.acquire()
		if err != nil {
			return err
		}
		defer current.users.Done()
		ctx, cancel := context.WithTimeout(r.Context(), s.config.Timeout)
		defer cancel()
		return work(ctx, current.engine(s.config.Caller(r)))
	})
}

// RunWithoutModel is Run for quick work that needs no detector, and so waits behind none that does.
func (s *Service) RunWithoutModel(r *http.Request, work func() error) error {
	return s.queues.withoutModel.run(r.Context(), 0, s.config.QueueTimeout, func() error {
		if err := s.loaded.check(); err != nil {
			return err
		}
		return work()
	})
}

func healthy(w http.ResponseWriter, _ *http.Request) error {
	return WriteJSON(w, http.StatusOK, map[string]string{"status": "ok"})
}

// Ready is the handler of /readyz.
func (s *Service) Ready(w http.ResponseWriter, r *http.Request) error {
	if err := s.loaded.check(); err != nil {
		return err
	}
	return healthy(w, r)
}
