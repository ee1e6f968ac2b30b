package gateway_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/gateway"
	"github.com/piicrf/piicrf/go/internal/testbed"
	"github.com/tidwall/gjson"
)

const (
	completions = "/v1/chat/completions"
	question    = `{"messages":[{"role":"user","content":"Ask Ann"}]}`
)

var keyed = regexp.MustCompile(`\[([A-Z]+)_[0-9a-f]{8}\]`)

// rig is a gateway in front of a provider, both on loopback.
type rig struct {
	*gateway.Gateway
	t                  *testing.T
	front, provider    *httptest.Server
	forwarded, windows atomic.Int64
	log                lockedBuffer
}

type lockedBuffer struct {
	sync.Mutex
	bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.Buffer.Write(data)
}

// newRig's model finds Ann and P00 to P63, and fails on a text that begins with "!".
func newRig(t *testing.T, config gateway.Config, provider http.HandlerFunc) *rig {
	r := &rig{t: t}
	r.provider = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.forwarded.Add(1)
		provider(w, request)
	}))
	phrases := map[string]string{"Ann": "FIRSTNAME"}
	for number := range 64 {
		phrases[fmt.Sprintf("P%02d", number)] = "FIRSTNAME"
	}
	config.Open = func(context.Context) (*piicrf.Detector, error) {
		detector, model := testbed.NewDetector(t, phrases)
		model.Before = func(_ context.Context, ids []int64) error {
			if r.windows.Add(1); ids[1] == '!' {
				return errors.New("broken")
			}
			return nil
		}
		return detector, nil
	}
	config.Upstream, config.CacheBytes = r.provider.URL+config.Upstream, 1<<20
	for name, path := range config.Upstreams {
		config.Upstreams[name] = r.provider.URL + path
	}
	config.Logger = slog.New(slog.NewJSONHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	var err error
	if r.Gateway, err = gateway.New(context.Background(), config); err != nil {
		t.Fatal(err)
	}
	r.front = httptest.NewServer(r)
	t.Cleanup(func() {
		r.front.Close()
		if err := r.Close(); err != nil {
			t.Error(err)
		}
		r.provider.Close()
		if log := r.log.String(); strings.Contains(log, "Ann") || strings.Contains(log, "sk-") {
			t.Errorf("the log has a value or a key: %s", log)
		}
	})
	return r
}

// send takes headers as pairs of a name and a value.
func (r *rig) send(method, path, body string, headers ...string) (*http.Response, error) {
	request, err := http.NewRequest(method, r.front.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer sk-1")
	for at := 0; at < len(headers); at += 2 {
		request.Header.Set(headers[at], headers[at+1])
	}
	return r.front.Client().Transport.RoundTrip(request)
}

func (r *rig) want(status int, part, method, path, body string, headers ...string) (http.Header, string) {
	r.t.Helper()
	answer, err := r.send(method, path, body, headers...)
	if err != nil {
		r.t.Fatal(err)
	}
	defer answer.Body.Close()
	got, err := io.ReadAll(answer.Body)
	if err != nil || answer.StatusCode != status || !strings.Contains(string(got), part) {
		r.t.Errorf("%s %s: got %d %s, %v; want %d with %q", method, path, answer.StatusCode, got, err, status, part)
	}
	return answer.Header, string(got)
}

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	io.WriteString(writer, text)
	writer.Close()
	return packed.String()
}

func TestTheProviderGetsTheMaskedBodyAndOnlyKnownHeaders(t *testing.T) {
	r := newRig(t, gateway.Config{Upstream: "/api/", PassHeaders: []string{"x-team"}}, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got := keyed.ReplaceAllString(fmt.Sprint(r.RequestURI, r.Header, string(body)), "[$1]")
		want := "/api/v1/chat/completions?beta=truemap[Anthropic-Beta:[b] Authorization:[Bearer sk-1] Content-Length:[67] " +
			"Content-Type:[application/json] Session-Id:[s] User-Agent:[u] X-Claude-Code-Session-Id:[c] " +
			`X-Codex-Turn-Metadata:[{"/home/[FIRSTNAME]":1}] X-Team:[t]]` + strings.Replace(question, "Ann", "[FIRSTNAME]", 1)
		if got != want {
			t.Errorf(" got %s\nwant %s", got, want)
		}
		fmt.Fprintf(w, `{"choices":[{"message":{"content":"Hi %s"}}]}`, keyed.Find(body))
	})
	encoder, _ := zstd.NewWriter(nil)
	for encoding, body := range map[string]string{"": question, "gzip": gzipped(question), "zstd": string(encoder.EncodeAll([]byte(question), nil))} {
		r.want(200, `"Hi Ann"`, "POST", completions+"?beta=true", body, "Content-Encoding", encoding, "Anthropic-Beta", "b",
			"User-Agent", "u", "X-Team", "t", "X-User", "Ann", "Cookie", "Ann", "Connection", "Upgrade", "Upgrade", "websocket",
			"Session-Id", "s", "X-Claude-Code-Session-Id", "c", "X-Codex-Turn-Metadata", `{"/home/Ann":1}`)
	}
}

func TestNothingIsForwardedAfterAnError(t *testing.T) {
	r := newRig(t, gateway.Config{MaxBodyBytes: 1000}, func(http.ResponseWriter, *http.Request) {})
	big := `{"input":"` + strings.Repeat(" ", 1000) + `"}`
	for _, test := range []struct {
		status                             int
		part, method, path, body, encoding string
	}{
		{500, "detection failed", "POST", completions, `{"messages":[{"content":"Ann"},{"content":"! Ann"}]}`, ""},
		{400, "JSON", "POST", completions, gzipped(question), ""},
		{400, "decompressed", "POST", completions, gzipped(question)[:30], "gzip"},
		{400, "decompressed", "POST", completions, question, "zstd"},
		{415, "gzip or zstd", "POST", completions, question, "br"},
		{413, "1000 bytes", "POST", completions, big, ""},
		{413, "once decompressed", "POST", completions, gzipped(big), "gzip"},
		{400, "previous_response_id", "POST", "/v1/responses", `{"previous_response_id":"Ann"}`, ""},
		{400, "query", "POST", completions + "?user=Ann", question, ""},
		{400, "query", "GET", "/v1/models?beta=true;Ann", "", ""},
		{405, "POST", "GET", "/v1/responses", "", ""},
		{404, "forwards only", "POST", "/v1/completions", question, ""},
		{404, "forwards only", "POST", "/v1/messages/batches", question, ""},
		{404, "forwards only", "POST", completions + "/%2e%2e/%2e%2e/files", question, ""},
		{404, "forwards only", "POST", "/v1/chat%2Fcompletions", question, ""},
	} {
		header, got := r.want(test.status, test.part, test.method, test.path, test.body, "Content-Encoding", test.encoding)
		if retries := header.Get("X-Should-Retry") != "false"; retries != (test.status == 500) {
			t.Errorf("%d: got %v", test.status, header)
		}
		ofAnthropic := gjson.Get(got, "type").Str == "error"
		if gjson.Get(got, "error.type").Str == "" || ofAnthropic != strings.HasPrefix(test.path, "/v1/messages") || strings.Contains(got, "Ann") {
			t.Errorf("%s: got %s", test.path, got)
		}
	}
	if r.forwarded.Load() != 0 {
		t.Errorf("%d requests were forwarded", r.forwarded.Load())
	}
}

func TestTheProvidersFailures(t *testing.T) {
	r := newRig(t, gateway.Config{}, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case completions:
			w.Header().Set("Retry-After", "17")
			http.Error(w, "slow down", http.StatusTooManyRequests)
		case "/v1/responses":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		case "/v1/messages":
			w.Header().Set("Content-Encoding", "br")
		}
	})
	if header, _ := r.want(429, "slow down", "POST", completions, question); header.Get("Retry-After") != "17" {
		t.Errorf("got %v", header)
	}
	if header, _ := r.want(502, "redirect", "POST", "/v1/responses", question); header.Get("Location") != "" || r.forwarded.Load() != 2 {
		t.Errorf("got %v", header)
	}
	r.want(502, "compressed", "POST", "/v1/messages", question)
	r.want(200, `piicrf_requests_total{route="/v1/chat/completions",status="429"} 1`, "GET", "/metrics", "")

	silent := newRig(t, gateway.Config{UpstreamTimeout: 50 * time.Millisecond}, func(_ http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	silent.want(504, "sent nothing", "POST", completions, question)
	r.provider.Close()
	r.want(502, "cannot be reached", "POST", completions, question)
}

func TestABadUpstreamOrKeyIsRefusedAtTheStart(t *testing.T) {
	for _, config := range []gateway.Config{
		{}, {Upstream: "localhost:1"}, {Upstream: "http://u:sk-@localhost"}, {Upstreams: map[string]string{"v1": "http://localhost"}},
		{Upstream: "http://localhost?sk-"}, {Upstream: "http://localhost", Key: []byte{}},
	} {
		_, err := gateway.New(context.Background(), config)
		if message := fmt.Sprint(err); !strings.Contains(message, "must") || strings.Contains(message, "sk-") {
			t.Errorf("%q: got %v", config.Upstream, err)
		}
	}
}

func TestOnlyNewTextRunsThroughTheModel(t *testing.T) {
	r := newRig(t, gateway.Config{PassHeaders: []string{"x-login"}}, func(http.ResponseWriter, *http.Request) {})
	windows := func(turn string, headers ...string) int64 {
		r.windows.Store(0)
		r.want(200, "", "POST", completions, `{"messages":["`+strings.Repeat("Ask Ann. ", 600)+`"`+turn+`]}`, headers...)
		return r.windows.Load()
	}
	first := windows("")
	if next, other := windows(`,"Why?"`), windows("", "Authorization", "Bearer sk-2"); first < 100 || next != 1 || other != first {
		t.Errorf("got %d windows at first, %d for a new turn, and %d for another caller", first, next, other)
	}
	if got := windows("", "X-Login", "b"); got != first {
		t.Errorf("got %d windows for another caller by a passed header", got)
	}
	if err := r.Reload(context.Background()); err != nil || windows("") != first {
		t.Errorf("a reload should empty the cache: %v", err)
	}
}

// Every stream has another value. All are open at once: the provider goes on only when
// each client has seen its first text, so a gateway that buffered would never finish.
func TestManyStreamsSurviveReloadsAndClientsThatLeave(t *testing.T) {
	const streams, repeats = 64, 20
	var begun, ended, clients sync.WaitGroup
	begun.Add(streams)
	ended.Add(streams)
	goOn := make(chan struct{})
	r := newRig(t, gateway.Config{}, func(w http.ResponseWriter, r *http.Request) {
		defer ended.Done()
		body, _ := io.ReadAll(r.Body)
		send := func(piece string) {
			fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":{\"content\":%q}}]}\n\n", piece)
			w.(http.Flusher).Flush()
		}
		w.Header().Set("Content-Type", "text/event-stream")
		send("Hi [FIRST")
		if gjson.GetBytes(body, "leaves").Bool() {
			<-r.Context().Done()
			return
		}
		<-goOn
		for range repeats {
			send(strings.TrimPrefix(string(keyed.Find(body)), "[FIRST") + " [FIRST")
		}
	})
	for number := range streams {
		clients.Add(1)
		go func() {
			defer clients.Done()
			name, leaves, seen := fmt.Sprintf("P%02d", number), number%4 == 0, sync.OnceFunc(begun.Done)
			defer seen()
			answer, err := r.send("POST", completions, fmt.Sprintf(`{"leaves":%t,"messages":[{"content":%q}]}`, leaves, name))
			if err != nil {
				t.Error(err)
				return
			}
			defer answer.Body.Close()
			got := ""
			for lines := bufio.NewScanner(answer.Body); lines.Scan(); {
				got += gjson.Get(strings.TrimPrefix(lines.Text(), "data:"), "choices.0.delta.content").Str
				if seen(); leaves {
					return
				}
			}
			if want := "Hi " + strings.Repeat(name+" ", repeats) + "[FIRST"; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}()
	}
	for _, after := range []func(){func() {}, begun.Wait, func() { close(goOn) }, clients.Wait} {
		if err := r.Reload(context.Background()); err != nil {
			t.Error(err)
		}
		after()
	}
	if !t.Failed() {
		ended.Wait() // a client that leaves ends the provider's work too
	}
}

func TestEachRequestFindsItsProvider(t *testing.T) {
	r := newRig(t, gateway.Config{Upstream: "/any", Upstreams: map[string]string{
		"anthropic": "/a", "chatgpt": "/backend-api/codex", "gemini": "/v1beta/openai", "local": "/v1/", "azure": "/z",
	}}, func(w http.ResponseWriter, r *http.Request) { io.WriteString(w, "<"+r.RequestURI+">") })
	for _, test := range [][]string{
		{"POST /v1/responses/compact", "/any/v1/responses/compact"},
		{"POST /v1/responses/input_tokens", "/any/v1/responses/input_tokens"},
		{"POST /v1/alpha/search", "/any/v1/alpha/search"},
		{"POST /chat/completions", "/any/chat/completions"},
		{"GET /v1/models/org/m-1.5", "/any/v1/models/org/m-1.5"},
		{"POST /v1/messages?beta=true", "/a/v1/messages?beta=true"},
		{"POST /messages", "/a/v1/messages"},
		{"GET /v1/models", "/a/v1/models", "Anthropic-Version", "1"},
		{"POST /v1/responses", "/backend-api/codex/responses", "ChatGPT-Account-ID", "1"},
		{"POST /gemini/v1/chat/completions", "/v1beta/openai/chat/completions"},
		{"POST /local/v1/embeddings", "/v1/embeddings"},
		{"POST /azure/openai/deployments/d/chat/completions?api-version=1", "/z/openai/deployments/d/chat/completions?api-version=1"},
	} {
		method, path, _ := strings.Cut(test[0], " ")
		r.want(200, "<"+test[1]+">", method, path, question, test[2:]...)
	}
	r.want(404, "forwards only", "GET", "/v1/models/%2e%2e/files", "")
	r.want(404, "forwards only", "POST", "/other/v1/responses", question)
	r.want(426, "WebSockets", "GET", "/v1/responses", "", "Connection", "Upgrade", "Upgrade", "websocket")
}

func TestTheTokenGuardsEveryRouteToAProvider(t *testing.T) {
	r := newRig(t, gateway.Config{Token: "sk-own"}, func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get(gateway.TokenHeader); got != "" {
			t.Errorf("the provider got %q", got)
		}
	})
	r.want(401, gateway.TokenHeader, "POST", completions, question)
	r.want(401, "authentication_error", "GET", "/v1/models", "", gateway.TokenHeader, "sk-other")
	r.want(200, "ok", "GET", "/readyz", "")
	if r.want(200, "", "POST", completions, question, gateway.TokenHeader, "sk-own"); r.forwarded.Load() != 1 {
		t.Errorf("%d requests were forwarded", r.forwarded.Load())
	}
}

func TestPlaceholdersDependOnTheValueTheCallerAndTheKey(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) { io.Copy(w, r.Body) }
	sent := func(r *rig, body string, headers ...string) []string {
		_, got := r.want(200, "", "POST", "/v1/embeddings", body, headers...)
		return keyed.FindAllString(got, -1)
	}
	r := newRig(t, gateway.Config{}, echo)
	both, key := sent(r, `{"input":["P01","Ann"],"user":"Ann"}`), []byte("sixteen bytes or more")
	ann := func(r *rig, headers ...string) string { return sent(r, `{"input":"Ann"}`, headers...)[0] }
	if both[0] == both[1] || both[1] != both[2] || ann(r) != both[1] {
		t.Errorf("got %s, then %s", both, ann(r))
	}
	if ann(r) == ann(r, "Authorization", "Bearer sk-2") || ann(r) == ann(newRig(t, gateway.Config{}, echo)) {
		t.Error("another caller or another gateway has the same placeholder")
	}
	first, second := newRig(t, gateway.Config{Key: key}, echo), newRig(t, gateway.Config{Key: key}, echo)
	if ann(first) != ann(second) {
		t.Error("replicas with one key differ")
	}
}

func TestAStreamThatBreaksOffIsAFailure(t *testing.T) {
	r := newRig(t, gateway.Config{}, func(w http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		connection, _, _ := http.NewResponseController(w).Hijack()
		defer connection.Close()
		const head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
		io.WriteString(connection, map[string]string{
			completions:     head + "Transfer-Encoding: chunked\r\n\r\na\r\ndata: {}\n\n\r\n",
			"/v1/messages":  head + "\r\ndata: {}\n\n",
			"/v1/responses": "HTTP/1.1 200 OK\r\nSet-Cookie sk-3\r\n\r\n", // the rig fails if the log quotes this
		}[r.URL.Path])
	})
	answer, err := r.send("POST", completions, question)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(answer.Body); err == nil {
		t.Error("the client saw an orderly end")
	}
	r.want(200, "data: {}", "POST", "/v1/messages", question)
	r.want(502, "", "POST", "/v1/responses", question)
	for _, route := range []string{completions, "/v1/messages"} {
		r.want(200, `piicrf_requests_total{route="`+route+`",status="502"} 1`, "GET", "/metrics", "")
	}
}

func TestCompressedBodiesShareALimitedRoom(t *testing.T) {
	if testing.Short() {
		t.Skip("it inflates 30 bodies of 16 MiB")
	}
	const bodies = 30
	statuses, goOn := make(chan int, bodies), make(chan struct{})
	r := newRig(t, gateway.Config{}, func(http.ResponseWriter, *http.Request) { <-goOn })
	body := gzipped(question + strings.Repeat(" ", gateway.DefaultMaxBodyBytes-len(question)))
	send := func() {
		answer, err := r.send("POST", completions, body, "Content-Encoding", "gzip")
		if err != nil {
			statuses <- 0
			return
		}
		answer.Body.Close()
		statuses <- answer.StatusCode
	}
	for range bodies {
		go send()
	}
	want := func(count, status int) {
		for range count {
			if got := <-statuses; got != status {
				t.Errorf("got %d, want %d", got, status)
			}
		}
	}
	want(bodies-3, 429)
	close(goOn)
	want(3, 200)
	send()
	want(1, 200)
}
