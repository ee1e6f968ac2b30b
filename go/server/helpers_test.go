package server_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/testbed"
	"github.com/piicrf/piicrf/go/server"
)

var (
	ctx     = context.Background()
	phrases = map[string]string{"Ann": "FIRSTNAME", "Lee": "SURNAME", "555-0173": "PHONENUMBER", "hunter2": "PASSWORD"}
)

type hook = func(ctx context.Context, ids []int64) error

func opens(detector *piicrf.Detector) func(context.Context) (*piicrf.Detector, error) {
	return func(context.Context) (*piicrf.Detector, error) { return detector, nil }
}

func newServer(t *testing.T, config server.Config, before hook) *server.Server {
	t.Helper()
	t.Helper()
	if config.Open == nil {
		detector, model := testbed.NewDetector(t, phrases)
		model.Before = before
		config.Open = opens(detector)
	}
	if config.Logger == nil {
		config.Logger = slog.New(slog.NewTextHandler(io.Discard, nil))
	}
	s, err := server.New(ctx, config)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

type answer = *httptest.ResponseRecorder

func send(s http.Handler, request *http.Request) answer {
	recorder := httptest.NewRecorder()
	s.ServeHTTP(recorder, request)
	return recorder
}

func get(s http.Handler, path string) answer { return send(s, httptest.NewRequest("GET", path, nil)) }

func post(s http.Handler, path, body string) answer {
	return send(s, httptest.NewRequest("POST", path, strings.NewReader(body)))
}

func want(t *testing.T, got answer, status int, part string) {
	t.Helper()
	if got.Code != status || !strings.Contains(got.Body.String(), part) {
		t.Errorf("got %d %.300s\nwant %d with %s", got.Code, got.Body, status, part)
	}
}

// wantJSON compares a 200 answer with the expected one, apart from the model's confidences.
func wantJSON(t *testing.T, got answer, expected string) {
	t.Helper()
	if got.Code != 200 || !reflect.DeepEqual(unscored(decode(t, got.Body.Bytes())), unscored(decode(t, []byte(expected)))) {
		t.Errorf("got %d %s\nwant %s", got.Code, got.Body, expected)
	}
}

func decode(t *testing.T, data []byte) (value any) {
	t.Helper()
	if err := json.NewDecoder(bytes.NewReader(data)).Decode(&value); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
	return value
}

func unscored(value any) any {
	switch value := value.(type) {
	case map[string]any:
		delete(value, "confidence")
		delete(value, "score")
		for _, inner := range value {
			unscored(inner)
		}
	case []any:
		for _, inner := range value {
			unscored(inner)
		}
	}
	return value
}

// gate holds back every window that starts with a ~, until it is opened.
type gate struct{ arrived, opened chan struct{} }

func newGate() gate { return gate{make(chan struct{}, 1000), make(chan struct{})} }

func (g gate) hold(ctx context.Context, ids []int64) error {
	if ids[1] != '~' {
		return nil
	}
	g.arrived <- struct{}{}
	select {
	case <-g.opened:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// start sends a text that the gate holds, and returns once it is there.
func (g gate) start(s http.Handler, text string) <-chan answer {
	answered := make(chan answer, 1)
	go func() { answered <- post(s, "/v1/redact", `{"text": "~`+text+`"}`) }()
	<-g.arrived
	return answered
}
