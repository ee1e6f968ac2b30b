package masking_test

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	piicrf "github.com/piicrf/piicrf/go"
)

var restorer = piicrf.NewRestorer(map[string]string{
	"[A_1]": "Zoë", "[A_10]": "a\"b\\\n", "[A_2]": "[A_1]", "A_2": "A_2", "[a b]": "odd", "": "", "x": "y",
})

func TestAlteredPlaceholdersAreRestoredWhereThatIsUnambiguous(t *testing.T) {
	for text, want := range map[string]string{
		`[A_1] \[A_1\] [A\_1] \[A\_1\] A_1, **A_1**`: "Zoë Zoë Zoë Zoë Zoë, **Zoë**",
		`C:\[A_1]\x [[A_1]] [a b] a b x`:             `C:\Zoë\x [Zoë] odd a b x`,
		`A_11 xA_1 A_1x _A_1 [A_3] a_1 [A_`:          `A_11 xA_1 A_1x _A_1 [A_3] a_1 [A_`,
		`[A_2] A_2 \[A_2\]`:                          `[A_1] A_2 \[A_2\]`,
		`A_1 = "[A_1]"; send(A_1)`:                   `A_1 = "Zoë"; send(A_1)`,
	} {
		if got := restorer.Restore(text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestAStreamHoldsBackOnlyWhatMayBeginAPlaceholder(t *testing.T) {
	stream := restorer.Stream()
	for _, step := range [][2]string{{"Hi [", "Hi "}, {"B] [A", "[B] "}, {"_1", ""}, {"]", "Zoë"}, {" BA", " BA"}, {" A_1", " "}} {
		if got := stream.Next(step[0]); got != step[1] {
			t.Errorf("after %q: got %q, want %q", step[0], got, step[1])
		}
	}
	if got := stream.Flush(); got != "Zoë" {
		t.Errorf("at the end: got %q", got)
	}
}

func TestAnyWayOfCuttingAStreamGivesTheSameResult(t *testing.T) {
	dice := rand.New(rand.NewPCG(2, 2))
	cut := func(stream *piicrf.Stream, text string) (restored string) {
		for text != "" {
			size := dice.IntN(min(len(text), 6) + 1)
			restored, text = restored+stream.Next(text[:size]), text[size:]
		}
		return restored + stream.Flush()
	}
	for range 5000 {
		text := randomText(dice, "[A_1]", "[A_10]", `\[A\_1\]`, "A_1", "A_2", "0", "[", "]", `\`, `"`, " ", "=", "\n", "\x01", "é")
		want := restorer.Restore(text)
		if got := cut(restorer.Stream(), text); got != want {
			t.Fatalf("%q: got %q, want %q", text, got, want)
		}
		// Restoring inside JSON must equal decoding, restoring and encoding.
		document, _ := json.Marshal([]string{text})
		var got []string
		if err := json.Unmarshal([]byte(cut(restorer.StreamJSON(), string(document))), &got); err != nil || got[0] != want {
			t.Fatalf("%s: got %q, %v, want %q", document, got, err, want)
		}
	}
}
