package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/piicrf/piicrf/go/chat"
	"github.com/piicrf/piicrf/go/internal/service"
)

// maxAnswerBytes limits an answer that is not streamed, which is restored whole.
const maxAnswerBytes = 64 << 20

// A header or a query is not searched, and may name the user, so only these are forwarded.
var (
	passedHeaders = regexp.MustCompile(`^(Authorization|(X-)?Api-Key|Accept|User-Agent|Idempotency-Key|X-App|Originator|` +
		`X-Client-Request-Id|(Anthropic|Openai|X-Stainless)-.*)$`)
	passedQuery = regexp.MustCompile(`^(|beta=true|limit=\d{1,4}|(api-version|client_version|after_id|before_id)=[\w.-]{1,64})$`)
)

var errSilent = errors.New("the provider was silent for too long")

func checkQuery(address *url.URL) error {
	for _, parameter := range strings.Split(address.RawQuery, "&") {
		if !passedQuery.MatchString(parameter) {
			return service.Refuse(http.StatusBadRequest, "the query cannot be searched for personal data; send only beta or api-version in it")
		}
	}
	return nil
}

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		ForceAttemptHTTP2:   true,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     90 * time.Second,
		DisableCompression:  true, // a server that compresses a stream may also buffer it
	}
}

// forward sends the masked body to a route's fixed path, and passes the restored answer on.
func (g *Gateway) forward(w http.ResponseWriter, r *http.Request, path string, masked *chat.Masked, stream bool) (failure error) {
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	silence := time.AfterFunc(g.config.UpstreamTimeout, func() { cancel(errSilent) })
	defer silence.Stop()
	alive := func() {
		silence.Reset(g.config.UpstreamTimeout)
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(2 * g.config.UpstreamTimeout)) // not every writer has one
	}
	proxy := httputil.ReverseProxy{
		Transport: g.transport,
		ErrorLog:  slog.NewLogLogger(g.service.Logger().Handler(), slog.LevelWarn),
		Rewrite:   func(p *httputil.ProxyRequest) { g.rewrite(p, path, masked.Body) },
		ModifyResponse: func(answer *http.Response) error {
			alive()
			answer.Body = readCloser{watched{answer.Body, alive}, answer.Body}
			return restore(answer, masked, stream)
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failure = g.explain(ctx, err) },
	}
	proxy.ServeHTTP(w, r.WithContext(ctx))
	return failure
}

// rewrite keeps nothing of the client's request but its method and the listed headers and query.
func (g *Gateway) rewrite(p *httputil.ProxyRequest, path string, body []byte) {
	address := *g.upstream
	address.Path, address.RawPath, address.RawQuery = address.Path+path, "", p.In.URL.RawQuery
	out := p.Out
	out.URL, out.Host, out.Trailer, out.TransferEncoding = &address, "", nil, nil
	for name := range out.Header {
		asked := slices.ContainsFunc(g.config.PassHeaders, func(passed string) bool { return strings.EqualFold(passed, name) })
		if !asked && !passedHeaders.MatchString(name) {
			delete(out.Header, name)
		}
	}
	out.Body, out.ContentLength = nil, int64(len(body))
	if body != nil {
		out.Header.Set("Content-Type", "application/json")
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		out.Body, _ = out.GetBody()
	}
}

func restore(answer *http.Response, masked *chat.Masked, stream bool) error {
	answer.Header.Del("Alt-Svc")
	contentType := strings.ToLower(answer.Header.Get("Content-Type"))
	switch encoding := answer.Header.Get("Content-Encoding"); {
	case answer.StatusCode < 200 || answer.StatusCode/100 == 3:
		// The client would follow a redirect by itself, with the body that it has, which is not masked.
		return service.Refuse(http.StatusBadGateway, "the provider answered %d, and the gateway follows no redirect; check --upstream", answer.StatusCode)
	case answer.StatusCode >= 400 || !masked.HasPlaceholders():
	case encoding != "" && encoding != "identity":
		return service.Refuse(http.StatusBadGateway, "the provider compressed its answer unasked, so it cannot be restored")
	case strings.HasPrefix(contentType, "text/event-stream") || stream && !strings.Contains(contentType, "json"):
		answer.Header.Del("Content-Length")
		answer.Body, answer.ContentLength = readCloser{masked.RestoreStream(answer.Body), answer.Body}, -1
	default:
		body, err := io.ReadAll(io.LimitReader(answer.Body, maxAnswerBytes+1))
		if err != nil {
			return err
		}
		if len(body) > maxAnswerBytes {
			return service.Refuse(http.StatusBadGateway, "the provider's answer is over %d bytes; ask for a stream", maxAnswerBytes)
		}
		body = masked.Restore(body)
		answer.Header.Set("Content-Length", strconv.Itoa(len(body)))
		answer.Body, answer.ContentLength = readCloser{bytes.NewReader(body), answer.Body}, int64(len(body))
	}
	return nil
}

func (g *Gateway) explain(ctx context.Context, err error) error {
	switch {
	case errors.As(err, new(*service.Refusal)):
		return err
	case context.Cause(ctx) == errSilent:
		return service.Refuse(http.StatusGatewayTimeout, "the provider sent nothing for %s", g.config.UpstreamTimeout)
	case ctx.Err() != nil:
		return ctx.Err()
	}
	g.service.Logger().Error("the provider cannot be reached", "error", err)
	return service.Refuse(http.StatusBadGateway, "the provider cannot be reached; the gateway's log has the cause")
}

type readCloser struct {
	io.Reader
	io.Closer
}

// watched reports each read that ends.
type watched struct {
	reader io.Reader
	alive  func()
}

func (w watched) Read(buffer []byte) (int, error) {
	defer w.alive()
	return w.reader.Read(buffer)
}
