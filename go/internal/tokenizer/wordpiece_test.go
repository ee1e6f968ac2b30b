package tokenizer_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/piicrf/piicrf/go/internal/testbed"
	"github.com/piicrf/piicrf/go/internal/tokenizer"
)

func FuzzEncode(f *testing.F) {
	var golden struct {
		Groups []struct {
			Tokenizer json.RawMessage
			Cases     []struct{ Text string }
		}
	}
	if err := json.Unmarshal(testbed.Read(f, "../../testdata", "tokens.json"), &golden); err != nil {
		f.Fatal(err)
	}
	var tokenizers []*tokenizer.Tokenizer
	for _, group := range golden.Groups {
		parsed, err := tokenizer.Parse(group.Tokenizer)
		if err != nil {
			f.Fatal(err)
		}
		tokenizers = append(tokenizers, parsed)
	}
	for _, seed := range golden.Groups[0].Cases {
		f.Add(seed.Text)
	}
	f.Add("an\xffn \xed\xa0\x80 \xe2\x82 \xc0\xafmarta\xf0\x9f")
	f.Fuzz(func(t *testing.T, text string) {
		// NUL is dropped just as an invalid byte is, and has the same width.
		valid := []byte(text)
		for at, r := range text {
			if _, width := utf8.DecodeRuneInString(text[at:]); r == utf8.RuneError && width == 1 {
				valid[at] = 0
			}
		}
		for _, parsed := range tokenizers {
			tokens, previous := parsed.Encode(text), tokenizer.Token{}
			if !slices.Equal(tokens, parsed.Encode(string(valid))) {
				t.Fatal("invalid bytes changed the tokens")
			}
			for _, token := range tokens {
				if token.Start < previous.Start || token.End < previous.End || token.Start >= token.End ||
					int(token.End) > len(text) || !utf8.Valid(valid[token.Start:token.End]) {
					t.Fatalf("%+v follows %+v", token, previous)
				}
				previous = token
			}
		}
	})
}

func parse(replace, split string) (*tokenizer.Tokenizer, error) {
	return tokenizer.Parse(fmt.Appendf(nil, `{
		"normalizer": {"type": "Sequence", "normalizers": [%s {"type": "BertNormalizer"}]},
		"pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "BertPreTokenizer"} %s]},
		"model": {"type": "WordPiece", "unk_token": "?", "max_input_chars_per_word": 9, "vocab": {"?": 0, "b": 1, "c": 2}}
	}`, replace, split))
}

func replaceRule(from, to string) string {
	return fmt.Sprintf(`{"type": "Replace", "pattern": {"String": %q}, "content": %q},`, from, to)
}

func splitRule(pattern, behavior string) string {
	return fmt.Sprintf(`, {"type": "Split", "pattern": {"Regex": %q}, "behavior": %q}`, pattern, behavior)
}

func TestReplaceRulesApplyInOrder(t *testing.T) {
	ab, bc := replaceRule("a", "b"), replaceRule("b", "c")
	for rules, want := range map[string]int32{ab + bc: 2, bc + ab: 1} {
		parsed, err := parse(rules, "")
		if err != nil {
			t.Fatal(err)
		}
		if got := parsed.Encode("a")[0].ID; got != want {
			t.Errorf("%s: got id %d, want %d", rules, got, want)
		}
	}
}

func TestSplitRules(t *testing.T) {
	const word = "xaAay11z"
	for pattern, want := range map[string]string{
		"[a]": "x a A a y11z", "[aA]+": "x aAa y11z", "[^0-9]{1,2}": "xa Aa y 11 z", ".{1,3}": "xaA ay1 1z",
	} {
		parsed, err := parse("", splitRule(pattern, "Isolated"))
		if err != nil {
			t.Fatal(err)
		}
		var parts []string
		for _, token := range parsed.Encode(word) {
			parts = append(parts, word[token.Start:token.End])
		}
		if got := strings.Join(parts, " "); got != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
}

func TestRulesThatCannotBeReproducedAreRefused(t *testing.T) {
	for _, rules := range [][2]string{
		{replaceRule("ab", "c"), ""}, {replaceRule("a", ""), ""}, {`{"type": "NFC"},`, ""},
		{"", splitRule(`\d`, "Isolated")}, {"", splitRule(`[\w]`, "Isolated")}, {"", splitRule(".", "Removed")},
	} {
		if _, err := parse(rules[0], rules[1]); err == nil || !strings.Contains(err.Error(), "not supported") {
			t.Errorf("%s: got %v", rules, err)
		}
	}
}
