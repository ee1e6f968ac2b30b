package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/piicrf/piicrf/go/internal/text/view"
)

type tableGolden struct {
	Policy string
	Cases  []struct {
		Text, Form         string
		IsOwn              bool
		Mentions, Selected []string
	}
}

func listedSpans(t *testing.T, text string, listed []string) []Span {
	spans := make([]Span, len(listed))
	for at, line := range listed {
		s := &spans[at]
		if _, err := fmt.Sscan(line, &s.Start, &s.End, &s.Label, &s.Rule); err != nil {
			t.Fatal(err)
		}
		s.Rule = strings.TrimPrefix(s.Rule, "-")
	}
	return inBytes(text, spans)
}

func TestTablesGolden(t *testing.T) {
	var golden tableGolden
	readGolden(t, "tables.json", &golden)
	own, err := Parse("own", golden.Policy)
	if err != nil || len(golden.Cases) == 0 {
		t.Fatalf("%d cases: %v", len(golden.Cases), err)
	}
	for _, want := range golden.Cases {
		policy, v := map[bool]*Policy{true: own, false: Broad}[want.IsOwn], view.Readable(want.Text)
		tables := FindTables(want.Text, v)
		if tables.Form != want.Form {
			t.Fatalf("form of %q\n got %q\nwant %q", want.Text, tables.Form, want.Form)
		}
		got := Selection{Policy: policy}.Select(tables, tables.Placed(listedSpans(t, want.Form, want.Mentions)), policy.Find(v.Text))
		for at := range got {
			got[at].Confidence = 0
		}
		if expected := listedSpans(t, want.Text, want.Selected); !slices.Equal(got, expected) {
			t.Errorf("in %q\n got %v\nwant %v", want.Text, got, expected)
		}
	}
}

// FuzzTables holds for any text, UTF-8 or not, that whatever the model finds in the form is placed in order.
func FuzzTables(f *testing.F) {
	var golden tableGolden
	readGolden(f, "tables.json", &golden)
	for _, seed := range golden.Cases {
		f.Add(seed.Text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v := view.Readable(text)
		tables, position := FindTables(text, v), 0
		placed := tables.Placed([]Span{{End: len(tables.Form), Label: "SURNAME"}})
		for _, span := range placed {
			if span.Start < position || span.End > len(v.Text) {
				t.Fatalf("%v after %d in %q", span, position, text)
			}
			position = span.End
		}
		tables.judged(placed, nil)
	})
}
