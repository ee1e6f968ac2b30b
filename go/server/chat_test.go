package server_test

import (
	"context"
	"net/http/httptest"
	"strings"
	"testing"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/testbed"
	"github.com/piicrf/piicrf/go/server"
)

// forgetful finds Ann only in a text that starts with a +.
func forgetful(t *testing.T) *server.Server {
	return newServer(t, server.Config{}, func(_ context.Context, ids []int64) error {
		if ids[1] != '+' {
			clear(ids)
		}
		return nil
	})
}

func TestBatchesCarryValuesToEveryText(t *testing.T) {
	s := forgetful(t)
	wantJSON(t, post(s, "/v1/detect", `{"text": "Ann?"}`), `{"entities": []}`)
	const request = `{"texts": ["Ann?", "+ Ann"]}`
	want(t, post(s, "/v1/redact/batch", request), 200, `["[FIRSTNAME_1]?","+ [FIRSTNAME_1]"]`)
	want(t, post(s, "/v1/detect/batch", request), 200, `"start_pos":0,"end_pos":3`)
}

func TestMessagesCarryValuesWithinATurnAndForward(t *testing.T) {
	got := post(forgetful(t), "/v1/redact/messages", `{"messages": [{"role": "assistant", "content": "Ann."}, {"role": "system", "content": "Ann?"},
		{"role": "user", "content": "+ Ann"}, {"role": "assistant", "content": "user_Ann"}, {"role": "user", "content": "ann!"}]}`)
	wantJSON(t, got, `{"mapping": {"[FIRSTNAME_1]": "Ann", "[FIRSTNAME_1b]": "ann"}, "messages": [{"role": "assistant", "content": "Ann."},
		{"role": "system", "content": "[FIRSTNAME_1]?"}, {"role": "user", "content": "+ [FIRSTNAME_1]"},
		{"role": "assistant", "content": "user_[FIRSTNAME_1]"}, {"role": "user", "content": "[FIRSTNAME_1b]!"}]}`)
}

func TestABareWordTakesNoNumber(t *testing.T) {
	wantJSON(t, post(newServer(t, server.Config{}, nil), "/v1/redact", `{"text": "FIRSTNAME_1 Ann"}`),
		`{"text": "FIRSTNAME_1 [FIRSTNAME_1]", "mapping": {"[FIRSTNAME_1]": "Ann"}}`)
}

func TestKeyedPlaceholdersSurviveTrimmedHistory(t *testing.T) {
	s := newServer(t, server.Config{}, nil)
	last := func(messages string) any {
		got := post(s, "/v1/redact/messages", `{"placeholder_key": "0123456789abcdef", "messages": [`+messages+`]}`)
		want(t, got, 200, "[FIRSTNAME_")
		all := decode(t, got.Body.Bytes()).(object)["messages"].([]any)
		return all[len(all)-1].(object)["content"]
	}
	const ann = `{"role": "user", "content": "Ann"}`
	if whole, trimmed := last(`{"role": "user", "content": "Änn"}, `+ann), last(ann); whole != trimmed {
		t.Errorf("got %s, and %s with less history", whole, trimmed)
	}
}

func TestRestore(t *testing.T) {
	s := newServer(t, server.Config{}, nil)
	const mapping = `"mapping": {"[NAME_1]": "A \"é\""}}`
	wantJSON(t, post(s, "/v1/restore", `{"text": "Dear 😀😀😀 [NAME_1], [NAME_2], NAME_1", `+mapping),
		`{"text": "Dear 😀😀😀 A \"é\", [NAME_2], NAME_1"}`)
	wantJSON(t, post(s, "/v1/restore", `{"json": true, "text": "[\"[NAME_1]\"]", `+mapping), `{"text": "[\"A \\\"é\\\"\"]"}`)
	many := `{"text": "` + strings.Repeat("[A_1]", 50_000) + `", "mapping": {"[A_1]": "` + strings.Repeat("x", 500_000) + `"}}`
	want(t, post(s, "/v1/restore", many), 413, "restored text")
}

func TestTheCacheServesOnlyTheSameTextOptionsCallerAndBundle(t *testing.T) {
	for _, cacheBytes := range []int{0, 1 << 20} {
		windows := 0
		open := func(context.Context) (*piicrf.Detector, error) {
			detector, model := testbed.NewDetector(t, phrases)
			model.Before = func(context.Context, []int64) error { windows++; return nil }
			return detector, nil
		}
		s := newServer(t, server.Config{Open: open, CacheBytes: cacheBytes}, nil)
		ask := func(caller, path, body string, known bool) {
			t.Helper()
			before, request := windows, httptest.NewRequest("POST", path, strings.NewReader(body))
			request.Header.Set("Authorization", caller)
			want(t, send(s, request), 200, "")
			if cached := windows == before; cached != (known && cacheBytes > 0) {
				t.Errorf("with %d bytes, %s %s: cached is %v", cacheBytes, path, body, cached)
			}
		}
		ask("a", "/v1/detect", `{"text": "Ann"}`, false)
		ask("a", "/v1/redact", `{"text": "Ann"}`, true)
		ask("a", "/v1/redact/batch", `{"texts": ["Ann"]}`, true)
		ask("a", "/v1/redact/messages", `{"messages": [{"role": "user", "content": "Ann"}]}`, true)
		ask("a", "/analyze", `{"text": "Ann"}`, true)
		ask("a", "/v1/detect", `{"text": "Ann", "policy": "personal"}`, false)
		ask("a", "/v1/detect", `{"text": "Ann", "policy": "personal"}`, true)
		ask("b", "/v1/detect", `{"text": "Ann"}`, false)
		if err := s.Reload(ctx); err != nil {
			t.Fatal(err)
		}
		want(t, get(s, "/metrics"), 200, "piicrf_cache_bytes 0")
		ask("a", "/v1/detect", `{"text": "Ann"}`, false)
	}
}
