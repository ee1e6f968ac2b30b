package policy

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestARunOnlySavesTime(t *testing.T) {
	dice, found := rand.New(rand.NewPCG(3, 4)), 0
	random := func(length int) string {
		const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
		word := make([]byte, length)
		for at := range word {
			word[at] = alphabet[dice.IntN(len(alphabet))]
		}
		return string(word)
	}
	for range 200 {
		var text strings.Builder
		for range 8 {
			text.WriteString(random([]int{3, 12, 21, 22, 30, 64, 64}[dice.IntN(7)]))
			text.WriteString([]string{"\n", "\n", "\n\n", " ", "_", ".", "~", "+", "/", "-", "==", "\",\n  \""}[dice.IntN(12)])
		}
		for _, r := range builtin().rules {
			if r.run == 0 {
				continue
			}
			everywhere, lower := *r, lowered(text.String())
			everywhere.needs = nil
			want := everywhere.find(nil, text.String(), lower)
			if got := r.find(nil, text.String(), lower); !slices.Equal(got, want) {
				t.Fatalf("%s in %q\n got %v\nwant %v", r.name, text.String(), got, want)
			}
			found += len(want)
		}
	}
	if found < 100 {
		t.Errorf("only %d keys were found", found)
	}
}
