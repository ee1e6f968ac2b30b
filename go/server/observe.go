package server

import (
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
	requests, entities, reloads *prometheus.CounterVec
	durations                   *prometheus.HistogramVec
	textBytes                   prometheus.Counter
}

func newMetrics(lanes []*lane) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	for _, lane := range lanes {
		factory.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "piicrf_requests_in_flight", Help: "Requests being read, waiting or running, by size.",
			ConstLabels: prometheus.Labels{"size": lane.name},
		}, func() float64 { return float64(len(lane.places)) })
	}
	m := &metrics{
		handler:   promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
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

func (m *metrics) count(text string, entities []piicrf.Entity) {
	m.textBytes.Add(float64(len(text)))
	for _, entity := range entities {
		m.entities.WithLabelValues(entity.Label).Inc()
	}
}

// observed answers a handler's error, and logs and counts the request. It records the route's fixed name and
// never the URL, which may hold anything.
func (s *Server) observed(route string, handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		started := time.Now()
		status, level := http.StatusOK, slog.LevelInfo
		attributes := []slog.Attr{slog.String("route", route)}
		if err := handle(w, r); err != nil {
			refusal := refusalFor(err)
			defer refusal.send(w, r)
			status, level = refusal.status, slog.LevelWarn
			if status == http.StatusInternalServerError {
				level, attributes = slog.LevelError, append(attributes, slog.String("error", err.Error()))
			}
		} else if r.Method != http.MethodPost {
			level = slog.LevelDebug // probes and scrapes
		}
		seconds := time.Since(started).Seconds()
		s.metrics.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
		s.metrics.durations.WithLabelValues(route).Observe(seconds)
		s.config.Logger.LogAttrs(r.Context(), level, "request", append(attributes,
			slog.Int("status", status), slog.Int64("body_bytes", r.ContentLength), slog.Float64("seconds", seconds))...)
	})
}
