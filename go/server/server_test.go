package server_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/testbed"
	"github.com/piicrf/piicrf/go/server"
)

func TestAnswers(t *testing.T) {
	s := newServer(t, server.Config{}, nil)
	const ann = `{"text": "Ann", "label": "FIRSTNAME", "start_pos": 5, "end_pos": 8, "source": "model", "rule": ""}`
	for _, test := range [][3]string{
		{"/v1/detect", `{"text": "😀 Ann"}`, `{"entities": [` + ann + `]}`},
		{"/v1/detect", `{"text": ""}`, `{"entities": []}`},
		{"/v1/detect/batch", `{"texts": ["no", "😀 Ann"]}`, `{"results": [{"entities": []}, {"entities": [` + ann + `]}]}`},
		{"/v1/redact", `{"text": "no"}`, `{"text": "no", "mapping": {}}`},
		{"/v1/redact", `{"text": "<Ann>"}`, `{"text": "<[FIRSTNAME_1]>", "mapping": {"[FIRSTNAME_1]": "Ann"}}`},
		{"/v1/redact/batch", `{"texts": ["Ann", "Änn, Ann"]}`, `{"texts": ["[FIRSTNAME_1]", "[FIRSTNAME_2], [FIRSTNAME_1]"],
			"mapping": {"[FIRSTNAME_1]": "Ann", "[FIRSTNAME_2]": "Änn"}}`},
	} {
		wantJSON(t, post(s, test[0], test[1]), test[2])
	}
}

func TestARequestsOptionsReplaceTheServers(t *testing.T) {
	s := newServer(t, server.Config{Options: []piicrf.Option{piicrf.WithAllowList("Ann")}}, nil)
	for options, text := range map[string]string{
		`"threshold": null`:           `"Ann [SURNAME_1] x"`,
		`"allow": []`:                 `"[FIRSTNAME_1] [SURNAME_1] x"`,
		`"types": ["PASSWORD"]`:       `"Ann Lee x"`,
		`"threshold": 1`:              `"Ann Lee x"`,
		`"operating_point": "strict"`: `_1]"`,
	} {
		want(t, post(s, "/v1/redact", `{"text": "Ann Lee x", `+options+`}`), 200, text)
	}
}

func TestTheOperatorsRulesStayInForceUnderARequestsPolicy(t *testing.T) {
	open := func(context.Context) (*piicrf.Detector, error) {
		detector, _ := testbed.NewDetector(t, map[string]string{"Mozart": "FIRSTNAME", "41": "AGE"})
		return detector, nil
	}
	s := newServer(t, server.Config{Open: open, Policy: "../../tests/fixtures/policy.toml"}, nil)
	for policy, name := range map[string]string{"null": "Mozart", `"personal"`: "Mozart", `"broad"`: "[FIRSTNAME_1]"} {
		request := `{"text": "Mozart has it on bluefin from 81.2.69.142", "policy": ` + policy + `}`
		want(t, post(s, "/v1/redact", request), 200, `"`+name+` has it on [PROJECT_1] from 81.2.69.142"`)
		want(t, post(s, "/v1/detect", request), 200, `"source":"rule","rule":"policy:11"`)
	}
}

func TestBadRequestsGetTheCauseAndNoneOfTheirText(t *testing.T) {
	var log bytes.Buffer
	s := newServer(t, server.Config{Logger: slog.New(slog.NewJSONHandler(&log, nil))}, nil)
	seen := ""
	for _, test := range [][3]string{
		{"/v1/detect", ``, "ends too early"},
		{"/v1/detect", `{"text": "hunter2`, "ends too early"},
		{"/v1/detect", `{"text": hunter2}`, "at byte 10"},
		{"/v1/detect", `{"text": ""} hunter2`, "goes on after"},
		{"/v1/detect", `["hunter2"]`, "must be a JSON object"},
		{"/v1/detect", "{\"text\": \"hunter2\xff\"}", "UTF-8"},
		{"/v1/detect", `{"text": "hunter2", "Text": "hi"}`, "letter case"},
		{"/v1/detect", `{"text": "hunter2", "text": "hi"}`, "repeated"},
		{"/v1/redact", `{"text": "\udc00 hunter2"}`, "surrogate"},
		{"/analyze", `{"text": "hunter2", "TEXT": "hi"}`, "letter case"},
		{"/anonymize", `{"text": "hunter2", "analyzer_results": [{"end": 7, "End": 1}]}`, "letter case"},
		{"/v1/detect", `{}`, `text\" is required`},
		{"/v1/redact", `{"text": null}`, `text\" is required`},
		{"/v1/redact", `{"text": 5}`, "expected a string"},
		{"/v1/redact", `{"text": "", "threshold": "hunter2"}`, `threshold\" has the wrong type: expected a number`},
		{"/v1/redact", `{"text": "", "hunter2": 1}`, "unknown field"},
		{"/v1/redact", `{"text": "", "types": ["hunter2"]}`, "FIRSTNAME, PASSWORD"},
		{"/v1/redact", `{"text": "", "types": []}`, "one or more"},
		{"/v1/redact", `{"text": "", "operating_point": "hunter2"}`, "balanced, strict"},
		{"/v1/redact/batch", `{"texts": ["hunter2", null]}`, "list of 1 to 1024 strings"},
		{"/v1/detect/batch", `{"texts": [` + strings.Repeat(`"",`, 1024) + `""]}`, "list of 1 to 1024 strings"},
		{"/v1/redact", `{"text": "", "policy": "/hunter2.toml"}`, "broad or personal"},
		{"/v1/redact/messages", `{"messages": []}`, "one or more"},
		{"/v1/redact/messages", `{"messages": [{"role": "hunter2", "content": ""}]}`, "messages[0]"},
		{"/v1/redact/messages", `{"messages": [{"role": "user"}]}`, "messages[0]"},
		{"/v1/redact/messages", `{"messages": [{"role": "user", "content": "", "name": "hunter2"}]}`, "unknown field"},
		{"/v1/redact/messages", `{"messages": [{"role": "user", "content": "hunter2", "content": ""}]}`, "repeated"},
		{"/v1/redact/messages", `{"messages": [{"role": "user", "content": ""}], "placeholder_key": "hunter2"}`, "16 bytes"},
		{"/v1/redact/messages", `{"messages": [{"role": "user", "content": ""}], "placeholder_key": ""}`, "16 bytes"},
		{"/v1/restore", `{"text": "hunter2"}`, `mapping\" is required`},
		{"/v1/restore", `{"text": "", "mapping": {"` + strings.Repeat("hunter2", 20) + `": ""}}`, "over 128 bytes"},
		{"/analyze", `{"text": ["hunter2", 2]}`, "list of 1 to 1024 strings"},
		{"/analyze", `{"language": "en"}`, `text\" is required`},
		{"/analyze", `{"text": "", "entities": ["PERSON", "hunter2"]}`, "entities[1]"},
		{"/analyze", `{"text": "", "ad_hoc_recognizers": [{}]}`, "not supported"},
		{"/analyze", `{"text": "", "allow_list_match": "regex"}`, "exact"},
		{"/anonymize", `{"text": "hunter2"}`, "analyzer_results"},
		{"/anonymize", `{"text": "é", "analyzer_results": [{"entity_type": "X", "start": 0, "end": 2}]}`, "end <= 1"},
		{"/anonymize", `{"text": "", "analyzer_results": [], "anonymizers": {"X": {"type": "hunter2"}}}`, "replace, redact"},
		{"/anonymize", `{"text": "", "analyzer_results": [], "anonymizers": {"X": {"type": "mask"}}}`, "masking_char"},
	} {
		got := post(s, test[0], test[1])
		want(t, got, 400, test[2])
		seen += got.Body.String()
	}
	want(t, get(s, "/hunter2?hunter2"), 404, "no such route")
	want(t, get(s, "/v1/detect"), 405, "POST")
	want(t, post(s, "/v1/detect?hunter2", `{"text": "hunter2"}`), 200, "PASSWORD")
	metrics := get(s, "/metrics")
	want(t, metrics, 200, `piicrf_entities_total{label="PASSWORD"} 1`)
	want(t, metrics, 200, `piicrf_requests_total{route="/analyze",status="400"} 6`)
	if !strings.Contains(log.String(), `"route":"/v1/detect","status":200`) {
		t.Errorf("the request is missing from the log: %s", &log)
	}
	if all := seen + log.String() + metrics.Body.String(); strings.Contains(all, "hunter2") {
		t.Errorf("text leaked: %s", all)
	}
}

func TestAFailingModelIsAnError(t *testing.T) {
	s := newServer(t, server.Config{}, func(context.Context, []int64) error { return errors.New("broken") })
	for _, path := range []string{"/v1/detect", "/v1/redact", "/analyze"} {
		want(t, post(s, path, `{"text": "Ann"}`), 500, "detection failed")
	}
}

func TestToken(t *testing.T) {
	s := newServer(t, server.Config{Token: "secret"}, nil)
	for header, status := range map[string]int{"": 401, "Bearer ": 401, "Bearer secre": 401, "Basic secret": 401, "bearer secret": 200} {
		request := httptest.NewRequest("POST", "/analyze", strings.NewReader(`{"text": ""}`))
		request.Header.Set("Authorization", header)
		want(t, send(s, request), status, "")
	}
	want(t, get(s, "/readyz"), 200, "ok")
}

func TestBodyLimit(t *testing.T) {
	for _, limit := range []int{100, 8 << 10, 200 << 10} {
		s := newServer(t, server.Config{MaxBodyBytes: int64(limit), Queue: 1}, nil)
		for extra, status := range []int{200, 413} {
			body := `{"text": "` + strings.Repeat(" ", limit-15+extra) + `Ann"}`
			part := []string{"FIRSTNAME", "over"}[extra]
			want(t, post(s, "/v1/detect", body), status, part)
			unstatedLength := io.MultiReader(strings.NewReader(body))
			want(t, send(s, httptest.NewRequest("POST", "/v1/detect", unstatedLength)), status, part)
		}
	}
}

func wantRetry(t *testing.T, got answer, status int, part string) {
	t.Helper()
	if want(t, got, status, part); got.Header().Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
}

func TestAFullQueueRefusesAndRecovers(t *testing.T) {
	gate := newGate()
	s := newServer(t, server.Config{Queue: 2}, gate.hold)
	first, second := gate.start(s, "Ann"), gate.start(s, "Lee")
	wantRetry(t, post(s, "/v1/detect", `{"text": ""}`), 429, "full")
	want(t, get(s, "/metrics"), 200, `piicrf_requests_in_flight{size="short"} 2`)
	close(gate.opened)
	want(t, <-first, 200, "FIRSTNAME_1")
	want(t, <-second, 200, "SURNAME_1")
	want(t, post(s, "/v1/detect", `{"text": ""}`), 200, "")
}

func TestLongTextsRunTogetherUpToTwoMegabytesAndOthersDoNotWaitForThem(t *testing.T) {
	gate, padding := newGate(), strings.Repeat(" ", 600<<10)
	s := newServer(t, server.Config{MaxBodyBytes: 4 << 20, QueueTimeout: 100 * time.Millisecond}, gate.hold)
	long := gate.start(s, strings.Repeat(padding, 3)+"Ann") // however long it is, it counts as one megabyte
	want(t, post(s, "/v1/detect", `{"text": "Ann`+padding+padding+`"}`), 200, "FIRSTNAME")
	second := gate.start(s, padding+"Lee")
	wantRetry(t, post(s, "/v1/detect", `{"text": "`+padding+`"}`), 503, "no turn")
	want(t, post(s, "/v1/detect", `{"text": "Ann`+padding[:300<<10]+`"}`), 200, "FIRSTNAME")
	want(t, post(s, "/anonymize", `{"text": "`+padding+`", "analyzer_results": []}`), 200, "items")
	want(t, post(s, "/v1/detect", `{"text": "Ann"}`), 200, "FIRSTNAME")
	want(t, post(s, "/v1/detect", `{"text": "Ann`+padding[:20<<10]+`"}`), 200, "FIRSTNAME")
	close(gate.opened)
	want(t, <-long, 200, "FIRSTNAME_1")
	want(t, <-second, 200, "SURNAME_1")
}

func TestWorkPastTheTimeLimitIsStopped(t *testing.T) {
	s := newServer(t, server.Config{Timeout: time.Millisecond}, newGate().hold)
	wantRetry(t, post(s, "/v1/detect", `{"text": "~"}`), 503, "out of time")
}

func TestReload(t *testing.T) {
	gate := newGate()
	next, oldModel := testbed.NewDetector(t, map[string]string{"Ann": "PET"})
	oldModel.Before = gate.hold
	var failure error
	s := newServer(t, server.Config{
		Open:    func(context.Context) (*piicrf.Detector, error) { return next, failure },
		Options: []piicrf.Option{piicrf.WithTypes("PET")},
	}, nil)

	failure = errors.New("damaged")
	if err := s.Reload(ctx); !errors.Is(err, failure) {
		t.Errorf("a damaged bundle: got %v", err)
	}
	failure = nil
	next, _ = testbed.NewDetector(t, map[string]string{"Ann": "CITY"})
	if err := s.Reload(ctx); !errors.Is(err, piicrf.ErrOption) {
		t.Errorf("a bundle without the server's types: got %v", err)
	}
	want(t, get(s, "/metrics"), 200, `piicrf_reloads_total{result="failure"} 2`)

	inFlight := gate.start(s, "Ann Bob")
	next, _ = testbed.NewDetector(t, map[string]string{"Bob": "PET"})
	reloaded := make(chan error)
	go func() { reloaded <- s.Reload(ctx) }()
	for switched := false; !switched && !t.Failed(); {
		got := post(s, "/v1/redact", `{"text": "Ann Bob"}`)
		want(t, got, 200, "PET_1")
		switched = strings.Contains(got.Body.String(), "Ann [PET_1]")
	}
	close(gate.opened)
	want(t, <-inFlight, 200, "~[PET_1] Bob")
	if err := <-reloaded; err != nil || !oldModel.Closed.Load() {
		t.Errorf("the old model was not closed: %v", err)
	}

	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	wantRetry(t, get(s, "/readyz"), 503, "shutting down")
	want(t, get(s, "/healthz"), 200, "ok")
}
