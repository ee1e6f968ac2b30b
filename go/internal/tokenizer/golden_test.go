package tokenizer_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/piicrf/piicrf/go/internal/golden"
	"github.com/piicrf/piicrf/go/internal/tokenizer"
)

// TestTokensGolden also checks the far larger files of bench/checks/parity.py, which names them in PIICRF_TOKENS_GOLDEN.
func TestTokensGolden(t *testing.T) {
	path := "../../testdata/tokens.json"
	if named := os.Getenv("PIICRF_TOKENS_GOLDEN"); named != "" {
		path = named
	}
	var recorded struct {
		Groups []struct {
			Tokenizer json.RawMessage
			Cases     []golden.Tokens
		}
	}
	if golden.Read(t, path, &recorded); len(recorded.Groups) == 0 {
		t.Fatalf("%s has no tokenizers", path)
	}
	failures := 0
	for _, group := range recorded.Groups {
		parsed, err := tokenizer.Parse(group.Tokenizer)
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range group.Cases {
			if !want.Check(t, parsed.Encode(want.Text)) {
				if failures++; failures == 10 {
					t.FailNow()
				}
			}
		}
	}
}
