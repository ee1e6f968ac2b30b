package server

import (
	"context"
	"errors"
	"net/http"
	"sync"

	piicrf "github.com/piicrf/piicrf/go"
)

// generation is one loaded detector and the requests that are using it.
type generation struct {
	detector *piicrf.Detector
	users    sync.WaitGroup
}

type loaded struct {
	changing sync.Mutex // held for a whole reload, so that at most two models are in memory
	mu       sync.RWMutex
	current  *generation // nil once closed
}

func (l *loaded) acquire() (detector *piicrf.Detector, release func(), err error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.current == nil {
		return nil, nil, refuse(http.StatusServiceUnavailable, "the server is shutting down")
	}
	l.current.users.Add(1)
	return l.current.detector, l.current.users.Done, nil
}

// replace sends new requests to next, and closes the previous detector once its requests have finished.
func (l *loaded) replace(next *generation) error {
	l.mu.Lock()
	previous := l.current
	l.current = next
	l.mu.Unlock()
	if previous == nil {
		return nil
	}
	previous.users.Wait()
	return previous.detector.Close()
}

// open refuses a bundle that the server's own options do not fit, since every request would then fail.
func (s *Server) open(ctx context.Context) (*piicrf.Detector, error) {
	detector, err := s.config.Open(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := detector.Detect(ctx, "", s.config.Options...); err != nil {
		return nil, errors.Join(err, detector.Close())
	}
	return detector, nil
}

// Reload opens the detector anew and switches to it without losing a request. If it cannot be opened,
// the old one goes on serving. Reload returns when the old one's last request has finished.
func (s *Server) Reload(ctx context.Context) error {
	s.loaded.changing.Lock()
	defer s.loaded.changing.Unlock()
	if s.loaded.current == nil {
		return piicrf.ErrClosed
	}
	detector, err := s.open(ctx)
	if err != nil {
		s.metrics.reloads.WithLabelValues("failure").Inc()
		return err
	}
	defer s.metrics.reloads.WithLabelValues("success").Inc()
	return s.loaded.replace(&generation{detector: detector})
}

// Close waits for the running requests and frees the detector. Later requests get 503, so call
// http.Server.Shutdown first.
func (s *Server) Close() error {
	s.loaded.changing.Lock()
	defer s.loaded.changing.Unlock()
	return s.loaded.replace(nil)
}
