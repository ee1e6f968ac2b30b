// Package gateway is a proxy for the OpenAI and Anthropic APIs that masks each request and restores its answer.
//
// Unless it serves a single user, it keeps no mapping beyond a request. On any error it forwards nothing. Nothing that
// it logs, counts or puts in an error message comes from a request's text or its headers.
package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/chat"
	"github.com/piicrf/piicrf/go/internal/fingerprints"
	"github.com/piicrf/piicrf/go/internal/service"
	"github.com/piicrf/piicrf/go/policy"
	"github.com/prometheus/client_golang/prometheus"
)

// Defaults for the zero fields of a Config. The others are those of package server.
const (
	DefaultMaxBodyBytes    = 16 << 20
	DefaultUpstreamTimeout = 10 * time.Minute
)

// TokenHeader carries the gateway's own token, since Authorization is the provider's.
const TokenHeader = "X-Piicrf-Token"

// Config sets up a Gateway. Open is required, and so is Upstream or Upstreams.
type Config struct {
	// Open loads the detector, at the start and at each Reload.
	Open func(context.Context) (*piicrf.Detector, error)
	// Upstream is the provider's address, such as https://api.openai.com.
	Upstream string
	// Upstreams are further providers by name. Each gets the requests whose path begins with its name.
	Upstreams map[string]string
	// Options apply to every request.
	Options []piicrf.Option
	// Policy is a built-in policy's name, or a policy file, which is read again at each Reload. It is personal if empty.
	Policy string
	// Key is the secret from which each caller's placeholders are derived. It is random if nil.
	Key []byte
	// Token, if set, must come in TokenHeader with each request to a provider.
	Token string
	// SingleUser treats all callers as one, and remembers that user's values from one request to the next.
	SingleUser bool
	// FingerprintFile, for a single user, keeps keyed hashes of restored values. With the same Key, a later gateway
	// recognises those values in a resumed conversation.
	FingerprintFile string
	// Note tells the model, in a fixed note in the system prompt, that placeholders become the real values.
	Note bool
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
	// Observe, if set, is called from many goroutines, each time that a request with a body has ended.
	Observe func(Exchange)
	// Logger is slog.Default() if nil.
	Logger *slog.Logger
}

// Exchange is what became of one request.
type Exchange struct {
	Route string
	// Status is the provider's, or 0 if it gave no answer.
	Status int
	// Failure is why the gateway refused the request, or why its answer ended early. It is empty if neither happened,
	// or if the client left.
	Failure string
	// Masked is nil if nothing was sent. It holds personal data.
	Masked *chat.Masked
}

// Gateway is an http.Handler.
type Gateway struct {
	config        Config
	service       *service.Service
	upstreams     upstreams
	transport     *http.Transport
	memory        *chat.Memory // nil unless there is a single user
	inflatedBytes atomic.Int64
	filesLeftOut  prometheus.Counter
}

// New loads the detector and returns a gateway that is ready.
func New(ctx context.Context, config Config) (*Gateway, error) {
	upstreams, err := parseUpstreams(config.Upstream, config.Upstreams)
	if err != nil {
		return nil, err
	}
	if config.Key == nil {
		config.Key = make([]byte, 32)
		if _, err := rand.Read(config.Key); err != nil {
			return nil, err
		}
	}
	if len(config.Key) < piicrf.MinKeyLength {
		return nil, fmt.Errorf("the key for placeholders must have at least %d bytes", piicrf.MinKeyLength)
	}
	if config.UpstreamTimeout < 0 {
		return nil, errors.New("the upstream time-out must not be negative")
	}
	config.MaxBodyBytes = cmp.Or(config.MaxBodyBytes, DefaultMaxBodyBytes)
	config.UpstreamTimeout = cmp.Or(config.UpstreamTimeout, DefaultUpstreamTimeout)
	g := &Gateway{config: config, upstreams: upstreams, transport: newTransport()}
	if config.SingleUser {
		g.memory = &chat.Memory{}
	}
	if config.SingleUser && config.FingerprintFile != "" {
		if g.memory.Earlier, err = fingerprints.Open(config.FingerprintFile, config.Key); err != nil {
			return nil, err
		}
	}
	g.service, err = service.New(ctx, service.Config{
		Open: config.Open, Options: config.Options, Policy: cmp.Or(config.Policy, policy.Personal),
		MaxBodyBytes: config.MaxBodyBytes, CacheBytes: config.CacheBytes, Queue: config.Queue,
		QueueTimeout: config.QueueTimeout, Timeout: config.Timeout, Logger: config.Logger,
		Admit: g.admit, Caller: g.caller, ErrorBody: errorBody, NotFound: notFound,
	})
	if err != nil {
		return nil, err
	}
	g.filesLeftOut = g.service.Counter("piicrf_files_left_out_total", "Images, audio and files that a note took the place of.")
	for path, route := range routes {
		g.service.Handle(route.method, "/v1"+path, g.handle)
	}
	return g, nil
}

type targetKey struct{}

func targetOf(r *http.Request) *target {
	target, _ := r.Context().Value(targetKey{}).(*target)
	return target
}

// ServeHTTP answers one request.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if target := g.upstreams.resolve(r); target != nil {
		r = r.WithContext(context.WithValue(r.Context(), targetKey{}, target))
		r.URL = &url.URL{Path: "/v1" + target.route} // the name under which it is handled, logged and counted
	}
	g.service.ServeHTTP(w, r)
}

// admit checks a request to a provider before its method and its body.
func (g *Gateway) admit(r *http.Request) error {
	target := targetOf(r)
	switch {
	case target == nil:
		return nil
	case g.config.Token != "" && !service.SameToken(r.Header.Get(TokenHeader), g.config.Token):
		return service.Refuse(http.StatusUnauthorized, "send the gateway's token in the header %s", TokenHeader)
	case r.Method == http.MethodGet && strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		// On this status Codex falls back to HTTP at once.
		return service.Refuse(http.StatusUpgradeRequired, "the gateway takes no WebSockets; send the request over HTTP")
	}
	return checkQuery(target.address.RawQuery)
}

func (g *Gateway) handle(w http.ResponseWriter, r *http.Request) (err error) {
	target := targetOf(r)
	if target == nil {
		return service.Refuse(http.StatusNotFound, notFound)
	}
	call := &call{Gateway: g, client: r, target: target}
	if r.Method != http.MethodPost {
		call.masked = &chat.Masked{}
		return call.forward(w)
	}
	defer call.releaseInflated()
	if err = call.mask(); err == nil {
		err = call.forward(w)
	}
	if g.config.Observe != nil {
		g.config.Observe(Exchange{r.URL.Path, call.status, service.Failure(err), call.masked})
	}
	return err
}

// call is one request on its way through the gateway.
type call struct {
	*Gateway
	client   *http.Request
	target   *target
	inflated int64 // its share of the gateway's inflatedBytes
	masked   *chat.Masked
	stream   bool // the client asked for one
	status   int  // the provider's
}

// Reload opens the detector and the policy anew, with an empty cache, and switches to them without losing a request.
// If either cannot be opened, the old ones go on serving. It does not wait for answers that are being streamed.
func (g *Gateway) Reload(ctx context.Context) error { return g.service.Reload(ctx) }

// Close waits for the requests that are being masked, and frees the detector. Call http.Server.Shutdown first.
func (g *Gateway) Close() error {
	g.transport.CloseIdleConnections()
	return g.service.Close()
}

var errorTypes = map[int]string{
	http.StatusUnauthorized:          "authentication_error",
	http.StatusNotFound:              "not_found_error",
	http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusTooManyRequests:       "rate_limit_error",
}

// errorBody has the shape that the client's library expects.
func errorBody(r *http.Request, refusal *service.Refusal) any {
	api, kind := chat.Completions, cmp.Or(errorTypes[refusal.Status], "invalid_request_error")
	if refusal.Status >= http.StatusInternalServerError {
		kind = "api_error"
	}
	if strings.HasPrefix(r.URL.Path, "/v1/messages") || r.Header.Get("Anthropic-Version") != "" {
		api = chat.Messages
	}
	return json.RawMessage(chat.ErrorBody(api, kind, refusal.Message))
}
