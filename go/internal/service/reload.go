package service

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	piicrf "github.com/piicrf/piicrf/go"
	rules "github.com/piicrf/piicrf/go/internal/policy"
	"github.com/piicrf/piicrf/go/policy"
	"github.com/prometheus/client_golang/prometheus"
)

// Engine is what one request detects with.
type Engine struct {
	*piicrf.Detector
	// Options are the server's settings. Give them to every call; a request's own may be appended.
	Options []piicrf.Option
	// Cache is nil if it is off. Caller stands for the request's credentials.
	Cache  *piicrf.Cache
	Caller string

	generation *generation
}

// KnownTypes returns all the labels that the model, the built-in rules and the server's policy give.
func (e Engine) KnownTypes() []string { return e.generation.types }

// Converse starts a conversation with the cache, and with the server's options followed by these. key may be nil.
func (e Engine) Converse(key []byte, options ...piicrf.Option) (*piicrf.Conversation, error) {
	return e.NewConversation(piicrf.ConversationConfig{
		Options: slices.Concat(e.Options, options), Key: key, Cache: e.Cache, Caller: e.Caller,
	})
}

// generation is all that a reload replaces, and the requests that are using it.
type generation struct {
	detector *piicrf.Detector
	options  []piicrf.Option
	types    []string
	cache    *piicrf.Cache
	info     prometheus.Metric
	users    sync.WaitGroup
}

func (g *generation) engine(caller string) Engine {
	return Engine{g.detector, slices.Clip(g.options), g.cache, caller, g}
}

type loaded struct {
	changing sync.Mutex // held for a whole reload, so that at most two models are in memory
	mu       sync.RWMutex
	current  *generation // nil once closed
}

// acquire returns the current generation, with the caller added to its users.
func (l *loaded) acquire() (*generation, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.current == nil {
		return nil, Refuse(http.StatusServiceUnavailable, "the server is shutting down")
	}
	l.current.users.Add(1)
	return l.current, nil
}

// check returns an error once the service is closed.
func (l *loaded) check() error {
	current, err := l.acquire()
	if err == nil {
		current.users.Done()
	}
	return err
}

func (l *loaded) cacheStats() piicrf.CacheStats {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.current == nil || l.current.cache == nil {
		return piicrf.CacheStats{}
	}
	return l.current.cache.Stats()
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
func (s *Service) open(ctx context.Context) (*generation, error) {
	chosen, err := policy.Load(cmp.Or(s.config.Policy, policy.Broad))
	if err != nil {
		return nil, err
	}
	// Hashed before the slow load of the model, during which the file might change.
	policyHashes := map[string]string{chosen.Name(): hashPolicy(chosen.Name())}
	detector, err := s.config.Open(ctx)
	if err != nil {
		return nil, err
	}
	next := &generation{detector: detector, options: slices.Concat([]piicrf.Option{piicrf.WithPolicy(chosen)}, s.config.Options)}
	origin, err := detector.Origin(next.options...)
	if err == nil {
		_, err = detector.Detect(ctx, "", next.options...)
	}
	if err == nil {
		next.types, err = (*rules.Policy)(chosen).Types(detector.Types())
	}
	if err == nil {
		next.info, err = newInfo(origin, policyHashes[origin.Policy]) // no hash if an option replaced the policy
	}
	if err != nil {
		return nil, errors.Join(err, detector.Close())
	}
	if s.config.CacheBytes > 0 {
		next.cache = piicrf.NewCache(s.config.CacheBytes)
	}
	return next, nil
}

// Reload opens the detector and the policy anew, and switches to them without losing a request. If either cannot be
// opened, both old ones go on serving. Reload returns when their last request has finished.
func (s *Service) Reload(ctx context.Context) error {
	s.loaded.changing.Lock()
	defer s.loaded.changing.Unlock()
	if s.loaded.current == nil {
		return piicrf.ErrClosed
	}
	next, err := s.open(ctx)
	if err != nil {
		s.metrics.reloads.WithLabelValues("failure").Inc()
		return err
	}
	defer s.metrics.reloads.WithLabelValues("success").Inc()
	return s.loaded.replace(next)
}

// Close waits for the running requests and frees the detector. Later requests get 503, so call
// http.Server.Shutdown first.
func (s *Service) Close() error {
	s.loaded.changing.Lock()
	defer s.loaded.changing.Unlock()
	return s.loaded.replace(nil)
}
