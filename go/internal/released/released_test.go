// Package released_test is written as a user of the first release would write it, with every name that it exported.
// If it needs a change, so do their programs.
package released_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/testbed"
	"github.com/piicrf/piicrf/go/onnx"
	"github.com/piicrf/piicrf/go/server"
)

const folder, text = "../../testdata/bundle", "Write to marta@example.org today."

var ctx = context.Background()

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(ctx context.Context) (*piicrf.Detector, error) {
	return onnx.Open(ctx, folder, onnx.Config{LibraryPath: os.Getenv("ONNXRUNTIME_SHARED_LIBRARY_PATH"), Workers: 1, Threads: 1})
}

// These types are otherwise only inferred.
var _, _, _ = (*piicrf.Bundle)(nil), (*piicrf.CRF)(nil), http.Handler((*server.Server)(nil))

func TestDetector(t *testing.T) {
	testbed.RequireRuntime(t)
	detector := must(open(ctx))
	options := []piicrf.Option{
		piicrf.WithOperatingPoint(piicrf.Strict), piicrf.WithOperatingPoint(piicrf.Balanced), piicrf.WithThreshold(0.1),
		piicrf.WithTypes(detector.Types()...), piicrf.WithAllowList("Acme"), piicrf.WithRepeats(true),
	}
	want := piicrf.Entity{Text: "marta@example.org", Label: "EMAIL", Start: 9, End: 26, Confidence: 0.1}
	got := must(detector.Detect(ctx, text, options...))[0]
	if got.Text != want.Text || got.Label != want.Label || got.Start != want.Start || got.End != want.End || got.Confidence < want.Confidence {
		t.Errorf("got %+v", got)
	}
	redactions := append(must(detector.RedactAll(ctx, []string{text, text}, options...)), must(detector.Redact(ctx, text, options...)))
	for _, r := range redactions {
		r = piicrf.Redaction{Text: r.Text, Mapping: r.Mapping, Entities: r.Entities}
		if r.Text != "Write to [EMAIL_1] today." || piicrf.Restore(r.Text, r.Mapping) != text || r.Entities[0] != got {
			t.Errorf("got %+v", r)
		}
	}
	_, tooLong := detector.Detect(ctx, strings.Repeat(" ", piicrf.MaxTextLength+1))
	_, badOption := detector.Detect(ctx, text, piicrf.WithThreshold(2))
	if err := detector.Close(); err != nil {
		t.Error(err)
	}
	_, closed := detector.Detect(ctx, text)
	if !errors.Is(tooLong, piicrf.ErrTooLong) || !errors.Is(badOption, piicrf.ErrOption) || !errors.Is(closed, piicrf.ErrClosed) {
		t.Errorf("got %v, %v and %v", tooLong, badOption, closed)
	}
}

// silent is a user's own runtime, and a broken one.
type silent struct{ tags int }

func (m silent) Emissions(_ context.Context, ids []int64) ([]float32, error) {
	return make([]float32, len(ids)*m.tags), nil
}

func (silent) Close() error { return nil }

func TestOwnRuntime(t *testing.T) {
	bundle := must(piicrf.LoadBundle(folder))
	var model piicrf.Model = silent{len(bundle.Tags())}
	if _, err := piicrf.NewDetector(ctx, bundle, model); err == nil || !strings.Contains(err.Error(), "self-test") {
		t.Errorf("got %v", err)
	}
	if bundle.ModelPath() != filepath.Join(folder, "model.onnx") {
		t.Errorf("got %s", bundle.ModelPath())
	}
}

func TestCRF(t *testing.T) {
	crf := must(piicrf.LoadCRF(folder))
	emissions := make([]float32, len(crf.Tags()))
	emissions[slices.Index(crf.Tags(), "B-EMAIL")] = 90
	path, score, err := crf.Viterbi(emissions, []bool{false})
	again, scoreAgain, errAgain := crf.ViterbiInto(nil, emissions, nil)
	if err != nil || errAgain != nil || score != scoreAgain || !slices.Equal(path, again) {
		t.Fatalf("got %v, %v and %v, %v", path, err, again, errAgain)
	}
	spans := must(crf.Spans(path))
	if !slices.Equal(spans, []piicrf.Span{{First: 0, Stop: 1, Label: "EMAIL"}}) || must(crf.Confidences(emissions, nil, spans, 1))[0] < 0.99 {
		t.Errorf("got %v", spans)
	}
}

func TestServer(t *testing.T) {
	testbed.RequireRuntime(t)
	handler := must(server.New(ctx, server.Config{
		Open: open, Options: []piicrf.Option{piicrf.WithTypes("EMAIL")}, Token: "secret",
		MaxBodyBytes: server.DefaultMaxBodyBytes, Queue: server.DefaultQueue,
		QueueTimeout: server.DefaultQueueTimeout, Timeout: server.DefaultTimeout + time.Second,
		Logger: slog.New(slog.NewTextHandler(io.Discard, nil)),
	}))
	if err := handler.Reload(ctx); err != nil {
		t.Error(err)
	}
	request, answer := httptest.NewRequest(http.MethodPost, "/v1/redact", strings.NewReader(`{"text": "`+text+`"}`)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer secret")
	if handler.ServeHTTP(answer, request); !strings.Contains(answer.Body.String(), `"text":"Write to [EMAIL_1] today."`) {
		t.Errorf("got %d %s", answer.Code, answer.Body)
	}
	if err := handler.Close(); err != nil {
		t.Error(err)
	}
}
