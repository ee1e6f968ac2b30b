package activity

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/chat"
	"github.com/piicrf/piicrf/go/gateway"
)

func finding(name, value, rule string) chat.Finding {
	label, _, _ := strings.Cut(name, "_")
	return chat.Finding{Entity: piicrf.Entity{Text: value, Label: label, Source: "model", Rule: rule, Confidence: 0.87}, Name: name, Whole: value}
}

func get(log *Log, path string) (int, string) {
	answer := httptest.NewRecorder()
	log.Handler("token").ServeHTTP(answer, httptest.NewRequest("GET", path, nil))
	return answer.Code, answer.Body.String()
}

func TestThePagesShowWhatWasMaskedAsTextAndHideSecrets(t *testing.T) {
	log, name := &Log{}, finding("SURNAME_0000000a", `"><img src=x>`, "")
	log.Observe(gateway.Exchange{Route: "/v1/messages", Status: 200, Masked: &chat.Masked{
		Body: []byte(`{"messages":[{"role":"<img>","<img>":"<img> [SURNAME_0000000a] [PASSWORD_0000000b] [URL_0000000c]"}]}`),
		Findings: []chat.Finding{
			finding("PASSWORD_0000000b", "hunter2", "assignment"), name, name, finding("URL_0000000c", "https://x.example/?k=hunter2", ""),
		},
		Restored: []chat.Restored{{Name: name.Name, Tool: "Write<img>"}},
	}})
	log.Observe(gateway.Exchange{Route: "/v1/responses", Failure: "too <img> deep"})
	for path, parts := range map[string][]string{
		"/token/":  {"too &lt;img&gt; deep", "&#34;&gt;&lt;img src=x&gt;", "[allow]", "a secret, hidden"},
		"/token/1": {"confidence 0.87", "rule assignment", `href="#PASSWORD_0000000b"`, "in a call of <code>Write&lt;img&gt;"},
		"/token/2": {"Nothing was sent"},
	} {
		status, page := get(log, path)
		if status != 200 || strings.Contains(page, "<img") || strings.Contains(page, "hunter2") {
			t.Errorf("%s: got %d %s", path, status, page)
		}
		for _, part := range parts {
			if !strings.Contains(page, part) {
				t.Errorf("%s lacks %s", path, part)
			}
		}
	}
	if first := ranked(log.recent())[0]; first.Name != name.Name || first.Count != 2 {
		t.Errorf("%v ranks first", first)
	}
	for _, path := range []string{"/", "/1", "/other/1", "/token"} {
		if status, _ := get(log, path); status != 403 {
			t.Errorf("%s: got %d", path, status)
		}
	}
}

func TestTheLogStaysWithinItsBounds(t *testing.T) {
	log := &Log{}
	for _, size := range []int{maxBytes / 3, maxBytes / 3, maxBytes / 2, maxBytes} {
		log.Observe(gateway.Exchange{Masked: &chat.Masked{Body: make([]byte, size)}})
	}
	if recent := log.recent(); log.bytes > maxBytes || len(recent) != 3 || !recent[0].TooLarge {
		t.Errorf("got %d requests in %d bytes", len(recent), log.bytes)
	}
	for range 2 * maxRequests {
		log.Observe(gateway.Exchange{})
	}
	if status, _ := get(log, "/token/4"); status != 404 || len(log.recent()) != maxRequests {
		t.Errorf("got %d, with %d requests", status, len(log.recent()))
	}
}

func TestThePolicyLinesAreValidTOML(t *testing.T) {
	const value = "O'Rourke \"Zoë\" \\ \n\x7f"
	var policy struct{ Allow struct{ Values []string } }
	if err := toml.Unmarshal([]byte(allowLines(value)), &policy); err != nil || policy.Allow.Values[0] != value {
		t.Errorf("got %q, %v", policy, err)
	}
}
