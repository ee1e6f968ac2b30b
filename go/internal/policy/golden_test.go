package policy

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/piicrf/piicrf/go/internal/text/view"
)

// The golden files come from Python, by `make golden`. Their offsets are code points.

func readGolden(t testing.TB, name string, content any) {
	t.Helper()
	data, err := os.ReadFile("../../testdata/" + name)
	if err == nil {
		err = json.Unmarshal(data, content)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func byteOffset(text string, codePoints int) int { return len(string([]rune(text)[:codePoints])) }

func inBytes(text string, spans []Span) (converted []Span) {
	for _, span := range spans {
		converted = append(converted, span.at(byteOffset(text, span.Start), byteOffset(text, span.End)))
	}
	return converted
}

func TestViewGolden(t *testing.T) {
	var golden struct {
		Cases []struct {
			Text     string
			Readable struct {
				Text   string
				Places [][4]int
			}
			Spaced [2]string
			Syntax []view.Syntax
		}
	}
	if readGolden(t, "view.json", &golden); len(golden.Cases) == 0 {
		t.Fatal("no cases")
	}
	for _, want := range golden.Cases {
		got := view.Readable(want.Text)
		if got.Text != want.Readable.Text {
			t.Fatalf("view of %q\n got %q\nwant %q", want.Text, got.Text, want.Readable.Text)
		}
		for _, place := range want.Readable.Places {
			start, end := got.Original(byteOffset(got.Text, place[0]), byteOffset(got.Text, place[1]))
			if start != byteOffset(want.Text, place[2]) || end != byteOffset(want.Text, place[3]) {
				t.Errorf("in %q: got bytes %d to %d for %v", want.Text, start, end, place)
			}
		}
		if spaced := [2]string{view.Spaced(want.Text, false).Text, view.Spaced(want.Text, true).Text}; spaced != want.Spaced {
			t.Errorf(" got %q\nwant %q", spaced, want.Spaced)
		}
		for at, part := range want.Syntax {
			want.Syntax[at].Start, want.Syntax[at].End = byteOffset(want.Text, part.Start), byteOffset(want.Text, part.End)
		}
		if syntax := view.JSONSyntax(want.Text); !slices.Equal(syntax, want.Syntax) {
			t.Errorf("syntax of %q\n got %v\nwant %v", want.Text, syntax, want.Syntax)
		}
	}
}

type selectionGolden struct {
	Cases []struct {
		Text, Policy       string
		Mentions, Selected []Span
	}
	Refused []struct {
		Policy string
		Line   int
	}
}

func TestRulesAndPolicyGolden(t *testing.T) {
	for _, name := range []string{"rules.json", "policy.json"} {
		var golden selectionGolden
		if readGolden(t, name, &golden); len(golden.Cases) == 0 {
			t.Fatalf("%s has no cases", name)
		}
		for _, want := range golden.Cases {
			policy := map[string]*Policy{"broad": Broad, "personal": Personal}[want.Policy]
			if policy == nil {
				var err error
				if policy, err = Parse("own", want.Policy); err != nil {
					t.Fatal(err)
				}
			}
			v := view.Readable(want.Text)
			mentions := Cut(v.Text, inBytes(v.Text, want.Mentions))
			for at := range mentions {
				mentions[at].Confidence = 0.9 // as in Python; the file leaves it out
			}
			got := Selection{Policy: policy, Repeats: true}.Select(FindTables(want.Text, v), mentions, policy.Find(v.Text))
			for at, span := range got {
				got[at] = Span{Start: span.Start, End: span.End, Label: span.Label, Rule: span.Rule}
			}
			if expected := inBytes(want.Text, want.Selected); !slices.Equal(got, expected) {
				t.Errorf("%s, in %q\n got %v\nwant %v", name, want.Text, got, expected)
			}
		}
	}
}

func TestABadPolicyIsRefusedAtPythonsLine(t *testing.T) {
	var golden selectionGolden
	if readGolden(t, "policy.json", &golden); len(golden.Refused) == 0 {
		t.Fatal("no cases")
	}
	for _, want := range golden.Refused {
		_, err := Parse("own", want.Policy)
		if err == nil || !strings.HasPrefix(err.Error(), fmt.Sprintf("own, line %d: ", want.Line)) ||
			strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want line %d", want.Policy, err, want.Line)
		}
	}
}

// FuzzSelect holds for any text, UTF-8 or not, that spans are sorted and disjoint, and that JSON stays valid.
func FuzzSelect(f *testing.F) {
	var golden selectionGolden
	readGolden(f, "policy.json", &golden)
	for at, seed := range golden.Cases {
		f.Add(seed.Text, uint8(at), at%3 == 0)
	}
	f.Fuzz(func(t *testing.T, text string, start uint8, toEnd bool) {
		v := view.Readable(text)
		first := min(int(start), len(v.Text))
		for first < len(v.Text) && !utf8.RuneStart(v.Text[first]) {
			first++
		}
		mention := Span{Start: first, End: first + len(after(v.Text, first)), Label: "PASSWORD"}
		if toEnd {
			mention.End = len(v.Text)
		}
		masked, position := "", 0
		for _, span := range (Selection{Policy: Personal, Repeats: true}).Select(FindTables(text, v), []Span{mention}[:min(mention.End-first, 1)], Personal.Find(v.Text)) {
			if span.Start < position || span.End <= span.Start {
				t.Fatalf("%v after %d in %q", span, position, text)
			}
			masked, position = masked+text[position:span.Start]+"0", span.End
		}
		isDocument := json.Valid([]byte(text)) && strings.ContainsAny(text, `"[{`)
		if masked += text[position:]; isDocument && !json.Valid([]byte(masked)) {
			t.Errorf("%q became %q", text, masked)
		}
	})
}
