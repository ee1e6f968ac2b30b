package service

import (
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

type metrics struct {
	handler                     http.Handler
	factory                     promauto.Factory
	requests, entities, reloads *prometheus.CounterVec
	durations                   *prometheus.HistogramVec
	textBytes                   prometheus.Counter
}

func newMetrics(q *queues, l *loaded) *metrics {
	registry, cache := prometheus.NewRegistry(), l.cacheStats
	registry.MustRegister(l, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	inFlight := func(size string, count func() float64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "piicrf_requests_in_flight", Help: "Requests that are arriving, or are waiting or running in a queue.",
			ConstLabels: prometheus.Labels{"size": size},
		}, count)
	}
	inFlight("arriving", func() float64 { return float64(q.uploads.Load()) })
	for _, lane := range append([]*lane{q.withoutModel}, q.bySize...) {
		inFlight(lane.name, func() float64 { return float64(len(lane.places)) })
	}
	factory.NewCounterFunc(prometheus.CounterOpts{Name: "piicrf_cache_hits_total", Help: "Texts that the cache knew, since the last reload."},
		func() float64 { return float64(cache().Hits) })
	factory.NewCounterFunc(prometheus.CounterOpts{Name: "piicrf_cache_misses_total", Help: "Texts new to the cache, since the last reload."},
		func() float64 { return float64(cache().Misses) })
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "piicrf_cache_bytes", Help: "The cache's present size."},
		func() float64 { return float64(cache().Bytes) })
	m := &metrics{
		handler:   promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		factory:   factory,
		requests:  counters("piicrf_requests_total", "Requests answered, by route and status.", "route", "status"),
		entities:  counters("piicrf_entities_total", "Spans found, by type.", "label"),
		reloads:   counters("piicrf_reloads_total", "Reloads of the bundle, by result.", "result"),
		textBytes: counters("piicrf_text_bytes_total", "UTF-8 bytes of text searched.").WithLabelValues(),
		durations: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "piicrf_request_duration_seconds", Help: "Time to answer, the wait included, by route.",
			Buckets: prometheus.ExponentialBuckets(0.002, 2, 18),
		}, []string{"route"}),
	}
	// An alert on an increase misses the first failure unless the series already exists.
	m.reloads.WithLabelValues("success")
	m.reloads.WithLabelValues("failure")
	return m
}

func (m *metrics) serve(w http.ResponseWriter, r *http.Request) error {
	m.handler.ServeHTTP(w, r)
	return nil
}

// Count adds a text that was searched, and what was found in it, to the metrics.
func (s *Service) Count(text string, entities []piicrf.Entity) { s.CountBytes(len(text), entities) }

// CountBytes is Count for any number of texts.
func (s *Service) CountBytes(textBytes int, entities []piicrf.Entity) {
	s.metrics.textBytes.Add(float64(textBytes))
	for _, entity := range entities {
		s.metrics.entities.WithLabelValues(entity.Label).Inc()
	}
}

// Counter adds a metric of the caller's own.
func (s *Service) Counter(name, help string) prometheus.Counter {
	return s.metrics.factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
}

// statusWriter remembers an answer's status, which a proxy takes from elsewhere.
type statusWriter struct {
	http.ResponseWriter
	status int
	begun  bool
}

func (w *statusWriter) WriteHeader(status int) {
	w.status, w.begun = status, true
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets http.ResponseController flush and set deadlines.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// observed answers a handler's error, and logs and counts the request. It records the route's fixed name and
// never the URL, which may hold anything.
func (s *Service) observed(route string, handle Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		started, answer := time.Now(), &statusWriter{ResponseWriter: w, status: http.StatusOK}
		err := handle(answer, r)
		if err != nil {
			answer.status = refusalFor(err).Status
		}
		s.record(r, route, answer.status, time.Since(started).Seconds(), err)
		if errors.Is(err, http.ErrAbortHandler) {
			panic(http.ErrAbortHandler) // how a handler cuts its connection
		} else if err != nil && !answer.begun {
			s.refuse(w, r, refusalFor(err))
		}
	})
}

func (s *Service) record(r *http.Request, route string, status int, seconds float64, err error) {
	level, attributes := slog.LevelInfo, []slog.Attr{slog.String("route", route)}
	switch {
	case status == http.StatusInternalServerError && err != nil:
		level, attributes = slog.LevelError, append(attributes, slog.String("error", err.Error()))
	case status >= http.StatusBadRequest:
		level = slog.LevelWarn
	case r.Method != http.MethodPost:
		level = slog.LevelDebug // probes and scrapes
	}
	s.metrics.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	s.metrics.durations.WithLabelValues(route).Observe(seconds)
	s.config.Logger.LogAttrs(r.Context(), level, "request", append(attributes,
		slog.Int("status", status), slog.Int64("body_bytes", r.ContentLength), slog.Float64("seconds", seconds))...)
}
