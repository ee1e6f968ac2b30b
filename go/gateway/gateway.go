// Package gateway is a proxy for the OpenAI and Anthropic APIs that masks each request and restores its answer.
//
// It keeps no mapping beyond a request. On any error it forwards nothing. Nothing that it logs, counts or puts in an
// error message comes from a request's text or its credentials.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/chat"
	"github.com/piicrf/piicrf/go/internal/service"
	"github.com/piicrf/piicrf/go/policy"
)

// Defaults for the zero fields of a Config. The others are those of package server.
const (
	DefaultMaxBodyBytes    = 16 << 20
	DefaultUpstreamTimeout = 10 * time.Minute
)

// Config sets up a Gateway. Open and Upstream are required.
type Config struct {
	// Open loads the detector, at the start and at each Reload.
	Open func(context.Context) (*piicrf.Detector, error)
	// Upstream is the provider's origin, such as https://api.openai.com. Paths from /v1 on are added to it.
	Upstream string
	// Options apply to every request.
	Options []piicrf.Option
	// Policy is a built-in policy's name, or a policy file, which is read again at each Reload. It is personal if empty.
	Policy string
	// Key, if set, is the secret from which placeholders are derived.
	Key []byte
	// PassFiles lets images, audio and files through, unread.
	PassFiles bool
	// PassHeaders names request headers to forward, besides the providers' own.
	PassHeaders []string
	// MaxBodyBytes is the largest request body, before and after decompression.
	MaxBodyBytes int64
	// CacheBytes is the memory for remembering where earlier texts had entities. With 0 there is no cache.
	CacheBytes int
	// Queue is how many requests with little new text are held at once. Those with more get a share of it.
	Queue int
	// QueueTimeout limits the wait for a turn, and Timeout the masking after it.
	QueueTimeout, Timeout time.Duration
	// UpstreamTimeout is the longest that the provider may stay silent, or the client may take to read.
	UpstreamTimeout time.Duration
	// Logger is slog.Default() if nil.
	Logger *slog.Logger
}

// Gateway is an http.Handler.
type Gateway struct {
	config    Config
	service   *service.Service
	upstream  *url.URL
	transport *http.Transport
}

var routes = map[string]chat.API{
	"/v1/chat/completions":      chat.Completions,
	"/v1/responses":             chat.Responses,
	"/v1/embeddings":            chat.Embeddings,
	"/v1/messages":              chat.Messages,
	"/v1/messages/count_tokens": chat.Messages,
}

// New loads the detector and returns a gateway that is ready.
func New(ctx context.Context, config Config) (*Gateway, error) {
	upstream, err := parseUpstream(config.Upstream)
	if err != nil {
		return nil, err
	}
	if config.Key != nil && len(config.Key) < piicrf.MinKeyLength {
		return nil, fmt.Errorf("the key for placeholders must have at least %d bytes", piicrf.MinKeyLength)
	}
	if config.UpstreamTimeout < 0 {
		return nil, errors.New("the upstream time-out must not be negative")
	}
	config.MaxBodyBytes = cmp.Or(config.MaxBodyBytes, DefaultMaxBodyBytes)
	config.UpstreamTimeout = cmp.Or(config.UpstreamTimeout, DefaultUpstreamTimeout)
	shared, err := service.New(ctx, service.Config{
		Open: config.Open, Options: config.Options, Policy: cmp.Or(config.Policy, policy.Personal),
		MaxBodyBytes: config.MaxBodyBytes, CacheBytes: config.CacheBytes, Queue: config.Queue,
		QueueTimeout: config.QueueTimeout, Timeout: config.Timeout, Logger: config.Logger, ErrorBody: errorBody,
		NotFound: "the gateway forwards only /v1/chat/completions, /v1/responses, /v1/embeddings, /v1/messages, " +
			"/v1/messages/count_tokens and /v1/models; check the client's base URL",
	})
	if err != nil {
		return nil, err
	}
	g := &Gateway{config, shared, upstream, newTransport()}
	for path, api := range routes {
		shared.Handle(http.MethodPost, path, func(w http.ResponseWriter, r *http.Request) error {
			if err := checkQuery(r.URL); err != nil {
				return err
			}
			masked, stream, err := g.mask(r, api)
			if err != nil {
				return err
			}
			return g.forward(w, r, path, masked, stream)
		})
	}
	shared.Handle(http.MethodGet, "/v1/models", func(w http.ResponseWriter, r *http.Request) error {
		if err := checkQuery(r.URL); err != nil {
			return err
		}
		return g.forward(w, r, "/v1/models", &chat.Masked{}, false)
	})
	return g, nil
}

// parseUpstream never quotes the address, which may hold a password.
func parseUpstream(address string) (*url.URL, error) {
	upstream, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || upstream.Scheme != "https" && upstream.Scheme != "http" || upstream.Host == "" ||
		upstream.User != nil || upstream.RawQuery != "" || upstream.Fragment != "" {
		return nil, errors.New("the upstream must be an address such as https://api.openai.com, without a user or a query")
	}
	if strings.HasSuffix(upstream.Path, "/v1") {
		return nil, errors.New("the upstream must not end in /v1, since each request's path begins with it")
	}
	return upstream, nil
}

// ServeHTTP answers one request.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) { g.service.ServeHTTP(w, r) }

// Reload opens the detector and the policy anew, with an empty cache, and switches to them without losing a request.
// If either cannot be opened, the old ones go on serving. It does not wait for answers that are being streamed.
func (g *Gateway) Reload(ctx context.Context) error { return g.service.Reload(ctx) }

// Close waits for the requests that are being masked, and frees the detector. Call http.Server.Shutdown first.
func (g *Gateway) Close() error {
	g.transport.CloseIdleConnections()
	return g.service.Close()
}

// errorBody has the shape that the client's library expects.
func errorBody(r *http.Request, refusal *service.Refusal) any {
	kind := "invalid_request_error"
	if known, ok := map[int]string{404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error"}[refusal.Status]; ok {
		kind = known
	} else if refusal.Status >= http.StatusInternalServerError {
		kind = "api_error"
	}
	detail := map[string]any{"type": kind, "message": "piicrf: " + refusal.Message}
	if strings.HasPrefix(r.URL.Path, "/v1/messages") || r.Header.Get("Anthropic-Version") != "" {
		return map[string]any{"type": "error", "error": detail}
	}
	detail["param"], detail["code"] = nil, nil
	return map[string]any{"error": detail}
}
