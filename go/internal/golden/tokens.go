package golden

import (
	"slices"
	"testing"

	"github.com/piicrf/piicrf/go/internal/text/codepoints"
	"github.com/piicrf/piicrf/go/internal/tokenizer"
)

// Tokens is a text as Python tokenized it.
type Tokens struct {
	Text      string
	IDs       []int32
	Offsets   [][2]int
	Continues []bool
}

// Check reports whether the tokens are the same, and fails the test if not.
func (want Tokens) Check(t *testing.T, tokens []tokenizer.Token) bool {
	t.Helper()
	got := Tokens{Text: want.Text}
	starts, ends := codepoints.Counter{Text: want.Text}, codepoints.Counter{Text: want.Text}
	for _, token := range tokens {
		got.IDs, got.Continues = append(got.IDs, token.ID), append(got.Continues, token.Continues)
		got.Offsets = append(got.Offsets, [2]int{starts.Before(int(token.Start)), ends.Before(int(token.End))})
	}
	same := slices.Equal(got.IDs, want.IDs) && slices.Equal(got.Offsets, want.Offsets) &&
		slices.Equal(got.Continues, want.Continues)
	if !same {
		t.Errorf("tokens of %+q\n got %v %v %v\nwant %v %v %v",
			want.Text, got.IDs, got.Offsets, got.Continues, want.IDs, want.Offsets, want.Continues)
	}
	return same
}
