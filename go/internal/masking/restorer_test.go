package masking_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/testbed"
)

var restorer = piicrf.NewRestorer(map[string]string{
	"[A_1]": "Zoë", "[A_10]": "a\"b\\\n", "[A_2]": "[A_1]", "A_2": "A_2", "[a b]": "odd", "": "",
	"[K_0123abcd]": "a b@c", "Eva": "Ida", "Eva Lind": "Bo",
})

func TestAlteredPlaceholdersAreRestoredWhereThatIsSafe(t *testing.T) {
	for text, want := range map[string]string{
		`[A_1] \[A_1\] [A\_1] \[A\_1\] C:\[A_1]\x [[A_1]] [a b]`: `Zoë Zoë Zoë Zoë C:\Zoë\x [Zoë] odd`,
		`os.Getenv("A_1"); A_1 := [a_1] [A_3] [A_`:               `os.Getenv("A_1"); A_1 := [a_1] [A_3] [A_`,
		`[A_2] A_2 \[A_2\]`:                            `[A_1] A_2 \[A_2\]`,
		`K_0123abcd.txt [k_0123ABCD] %5bK_0123abcd%5D`: `a b@c.txt a b@c a%20b%40c`,
		`Eva Lind, Eva Lindé, Evan`:                    `Bo, Ida Lindé, Evan`,
	} {
		if got := restorer.Restore(text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestTheMappingsOfVersion01StillRestore(t *testing.T) {
	for _, line := range strings.Split(strings.TrimSpace(string(testbed.Read(t, "../../testdata", "mappings-0.1.jsonl"))), "\n") {
		var stored struct {
			Original, Masked string
			Mapping          map[string]string
		}
		if err := json.Unmarshal([]byte(line), &stored); err != nil {
			t.Fatal(err)
		}
		if got := piicrf.Restore(stored.Masked, stored.Mapping); got != stored.Original {
			t.Errorf("got %q, want %q", got, stored.Original)
		}
	}
}

func TestAStreamHoldsBackOnlyWhatMayBeginAPlaceholder(t *testing.T) {
	stream := restorer.Stream()
	for _, step := range [][2]string{{"Hi [", "Hi "}, {"B] [A", "[B] "}, {"_1", ""}, {"]", "Zoë"}, {" BA", " BA"}, {" Eva", " "}} {
		if got := stream.Next(step[0]); got != step[1] {
			t.Errorf("after %q: got %q, want %q", step[0], got, step[1])
		}
	}
	if got := stream.Flush(); got != "Ida" {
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
		text := randomText(dice, "[A_1]", "[A_10]", `\[A\_1\]`, "k_0123ABCD", "A_2", "0", "[", "]", `\`, `"`, " ", "=", "\n", "\x01", "é")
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
