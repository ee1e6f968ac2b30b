package gateway

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/piicrf/piicrf/go/internal/service"
)

// maxAnswerBytes limits an answer that is not streamed, which is restored whole.
const maxAnswerBytes = 64 << 20

var errSilent = errors.New("the provider was silent for too long")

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

// forward sends the masked request, and passes the restored answer on.
func (c *call) forward(w http.ResponseWriter) error {
	ctx, cancel := context.WithCancelCause(c.client.Context())
	defer cancel(nil)
	silence := time.AfterFunc(c.config.UpstreamTimeout, func() { cancel(errSilent) })
	defer silence.Stop()
	alive := func() {
		silence.Reset(c.config.UpstreamTimeout)
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(2 * c.config.UpstreamTimeout)) // not every writer has one
	}
	answer, err := c.send(ctx)
	if err != nil {
		return c.explain(ctx, "the provider cannot be reached", err)
	}
	defer answer.Body.Close()
	alive()
	c.status = answer.StatusCode
	body := watched{answer.Body, alive}

	contentType := strings.ToLower(answer.Header.Get("Content-Type"))
	restores := c.status < http.StatusBadRequest && c.masked.HasPlaceholders()
	switch encoding := answer.Header.Get("Content-Encoding"); {
	case c.status < http.StatusOK || c.status/100 == 3:
		// The client would follow a redirect by itself, with the body that it has, which is not masked.
		return service.Refuse(http.StatusBadGateway, "the provider answered %d, and the gateway follows no redirect; check --upstream", c.status)
	case !restores:
		return c.relay(ctx, w, answer.Header, body)
	case encoding != "" && encoding != "identity":
		return service.Refuse(http.StatusBadGateway, "the provider compressed its answer unasked, so it cannot be restored")
	case strings.HasPrefix(contentType, "text/event-stream") || c.stream && !strings.Contains(contentType, "json"):
		return c.relayStream(ctx, w, answer.Header, body)
	}
	return c.relayWhole(ctx, w, answer.Header, body)
}

func (c *call) send(ctx context.Context) (*http.Response, error) {
	body := c.masked.Body
	request, err := http.NewRequestWithContext(ctx, c.client.Method, c.target.address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = c.requestHeader()
	if body != nil {
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	defer c.releaseInflated()
	if c.config.Observe == nil {
		c.masked.Findings = nil // they keep the request in memory, and a stream may last for minutes
	}
	return c.transport.RoundTrip(request)
}

func (c *call) relayWhole(ctx context.Context, w http.ResponseWriter, header http.Header, answer io.Reader) error {
	body, err := io.ReadAll(io.LimitReader(answer, maxAnswerBytes+1))
	if err != nil {
		return c.explain(ctx, "the provider broke off its answer", err)
	}
	if len(body) > maxAnswerBytes {
		return service.Refuse(http.StatusBadGateway, "the provider's answer is over %d bytes; ask for a stream", maxAnswerBytes)
	}
	if body = c.masked.Restore(body); c.masked.Withheld != nil {
		return c.withheld()
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	return c.relay(ctx, w, header, bytes.NewReader(body))
}

func (c *call) relayStream(ctx context.Context, w http.ResponseWriter, header http.Header, events io.Reader) error {
	switch err := c.relay(ctx, w, header, c.masked.RestoreStream(events)); {
	case c.masked.Withheld != nil:
		return c.withheld()
	case c.masked.Finished && c.client.Context().Err() != nil: // some clients leave as soon as they have the last event
		return nil
	case err != nil:
		return err
	case !c.masked.Finished:
		return service.Refuse(http.StatusBadGateway, "the provider's stream ended before its answer did")
	}
	return nil
}

func (c *call) withheld() error {
	return service.Refuse(http.StatusUnprocessableEntity, "%s", c.masked.Withheld)
}

// relay writes each part of the body as soon as it has it.
func (c *call) relay(ctx context.Context, w http.ResponseWriter, header http.Header, body io.Reader) error {
	copyAnswerHeader(w.Header(), header)
	w.WriteHeader(c.status)
	client := flushing{w}
	client.flush()
	if _, err := io.Copy(client, body); err != nil {
		// An orderly end would make the answer look whole.
		return errors.Join(c.explain(ctx, "the provider broke off its answer", err), http.ErrAbortHandler)
	}
	return nil
}

// explain turns a failure of the exchange into what the client, the log and the metrics are told.
func (c *call) explain(ctx context.Context, failure string, err error) error {
	switch {
	case context.Cause(ctx) == errSilent:
		return service.Refuse(http.StatusGatewayTimeout, "the provider sent nothing for %s", c.config.UpstreamTimeout)
	case ctx.Err() != nil || errors.Is(err, context.Canceled):
		return context.Canceled
	}
	// Other errors may quote a header.
	cause := "the connection ended early, or its HTTP is not valid"
	if errors.As(err, new(*net.OpError)) || errors.As(err, new(*tls.CertificateVerificationError)) {
		cause = err.Error()
	}
	c.service.Logger().Error(failure, "error", cause)
	return service.Refuse(http.StatusBadGateway, "%s; the gateway's log has the cause", failure)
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

// flushing sends each write at once.
type flushing struct{ client http.ResponseWriter }

func (f flushing) Write(data []byte) (int, error) {
	defer f.flush()
	count, err := f.client.Write(data)
	if err != nil {
		return count, context.Canceled // the client has gone
	}
	return count, nil
}

func (f flushing) flush() { _ = http.NewResponseController(f.client).Flush() } // a failure shows at the next write
