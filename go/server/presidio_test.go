package server_test

import (
	"encoding/json"
	"log/slog"
	"strings"
	"testing"

	"github.com/piicrf/piicrf/go/internal/testbed"
	"github.com/piicrf/piicrf/go/server"
)

func TestAnalyzeUsesPresidiosNamesAndCodePoints(t *testing.T) {
	s := newServer(t, server.Config{}, nil)
	const (
		person   = `{"entity_type": "PERSON", "start": 2, "end": 9}`
		phone    = `{"entity_type": "PHONE_NUMBER", "start": 11, "end": 19}`
		password = `{"entity_type": "PASSWORD", "start": 22, "end": 29}`
	)
	for options, expected := range map[string]string{
		`"language": "en", "context": ["x"]`: person + "," + phone + "," + password,
		`"entities": ["PERSON", "PASSWORD"]`: person + "," + password,
		`"allow_list": ["Ann Lee"]`:          phone + "," + password,
		`"score_threshold": 1`:               "",
	} {
		wantJSON(t, post(s, "/analyze", `{"text": "😀 Ann Lee, 555-0173 é hunter2", `+options+`}`), "["+expected+"]")
	}
}

func TestAnonymize(t *testing.T) {
	s := newServer(t, server.Config{}, nil)
	const request = `{"text": "😀 Ann Lee, 555-0173.", "analyzer_results": [
		{"entity_type": "PHONE", "start": 11, "end": 17}, {"entity_type": "ZIP", "start": 15, "end": 19},
		{"entity_type": "PERSON", "start": 6, "end": 9}, {"entity_type": "PERSON", "start": 2, "end": 5}]`
	wantJSON(t, post(s, "/anonymize", request+"}"), `{"text": "😀 <PERSON>, <PHONE>.", "items": [
		{"entity_type": "PHONE", "start": 12, "end": 19, "text": "<PHONE>", "operator": "replace"},
		{"entity_type": "PERSON", "start": 2, "end": 10, "text": "<PERSON>", "operator": "replace"}]}`)
	for anonymizers, text := range map[string]string{
		`"DEFAULT": {"type": "redact"}, "PERSON": {"type": "keep"}`:                            "😀 Ann Lee, .",
		`"PERSON": {"type": "replace", "new_value": "É"}`:                                      "😀 É, <PHONE>.",
		`"DEFAULT": {"type": "mask", "masking_char": "•", "chars_to_mask": 99}`:                "😀 •••••••, ••••••••.",
		`"PHONE": {"type": "mask", "masking_char": "*", "chars_to_mask": 4, "from_end": true}`: "😀 <PERSON>, 555-****.",
	} {
		want(t, post(s, "/anonymize", request+`, "anonymizers": {`+anonymizers+"}}"), 200, `"`+text+`"`)
	}
}

func TestAnalyzeAnswersAListWithLists(t *testing.T) {
	got := post(newServer(t, server.Config{}, nil), "/analyze", `{"text": ["no", "Ann"]}`)
	wantJSON(t, got, `[[], [{"entity_type": "PERSON", "start": 0, "end": 3}]]`)
}

func TestAddressesAreFoundUnderAnyPolicy(t *testing.T) {
	const text, address = `{"text": "from 81.2.69.142"`, `[{"entity_type": "IP_ADDRESS", "start": 5, "end": 16}]`
	for _, name := range []string{"broad", "personal"} {
		s := newServer(t, server.Config{Policy: name}, nil)
		wantJSON(t, post(s, "/analyze", text+`, "entities": ["PERSON", "IP_ADDRESS"]}`), address)
		wantJSON(t, post(s, "/analyze", text+`, "entities": ["PERSON"]}`), "[]")
		wantJSON(t, post(s, "/analyze", text+"}"), address)
		want(t, get(s, "/supportedentities?language=en"), 200, `"IP_ADDRESS",`)
	}
}

func TestUTF16Offsets(t *testing.T) {
	s := newServer(t, server.Config{PresidioUTF16: true}, nil)
	wantJSON(t, post(s, "/analyze", `{"text": "😀é Ann"}`), `[{"entity_type": "PERSON", "start": 4, "end": 7}]`)
	const request = `{"text": "😀é A😀n!", "anonymizers": {"X": {"type": "mask", "masking_char": "🙈", "chars_to_mask": 2}},
		"analyzer_results": [{"entity_type": "X", "start": 4, "end": `
	wantJSON(t, post(s, "/anonymize", request+`8}]}`), `{"text": "😀é 🙈🙈n!", "items": [
		{"entity_type": "X", "start": 4, "end": 9, "text": "🙈🙈n", "operator": "mask"}]}`)
	want(t, post(s, "/anonymize", request+`6}]}`), 400, "cuts a character")
}

func TestUnknownEntitiesMayBePassedOver(t *testing.T) {
	var log strings.Builder
	config := server.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}
	config.PresidioSkipUnknown = true
	s := newServer(t, config, nil)
	got := post(s, "/analyze", `{"text": "Ann hunter2", "entities": ["VAT_CODE", "PERSON"]}`)
	if wantJSON(t, got, `[{"entity_type": "PERSON", "start": 0, "end": 3}]`); !strings.Contains(log.String(), "passed over") {
		t.Errorf("no warning in %s", &log)
	}
	want(t, post(s, "/analyze", `{"text": "Ann", "entities": ["VAT_CODE"]}`), 400, "entities[0]")
}

// The file holds what LiteLLM's Presidio guardrail sent to a sidecar with a trained bundle, and the answers that it
// accepted. Here a model that finds the same values stands in for that bundle.
func TestLiteLLMExchange(t *testing.T) {
	var recording struct {
		Values    map[string]string
		Exchanges []struct {
			Path              string
			Request, Response json.RawMessage
		}
	}
	if err := json.Unmarshal(testbed.Read(t, "testdata", "litellm.json"), &recording); err != nil || len(recording.Exchanges) == 0 {
		t.Fatalf("no exchanges: %v", err)
	}
	detector, _ := testbed.NewDetector(t, recording.Values)
	s := newServer(t, server.Config{Open: opens(detector)}, nil)
	for _, exchange := range recording.Exchanges {
		got := post(s, exchange.Path, string(exchange.Request))
		if wantJSON(t, got, string(exchange.Response)); got.Header().Get("Content-Type") != "application/json" {
			t.Error("LiteLLM takes only application/json")
		}
	}
}
