package masking

import (
	"maps"
	"slices"
	"testing"

	"github.com/piicrf/piicrf/go/internal/golden"
	"github.com/piicrf/piicrf/go/internal/policy"
	"github.com/piicrf/piicrf/go/internal/text/view"
)

func TestConversationGolden(t *testing.T) {
	var recorded struct {
		Conversations []struct {
			Key            string
			Repeats, Exact bool
			Allow          []string
			Turns          []struct {
				Texts, Masked []string
				Found         [][]Entity
				Answer        bool
			}
			Mapping map[string]string
		}
		Mapping map[string]string
		Streams []struct {
			JSON             bool
			Pieces, Restored []string
		}
	}
	if golden.Read(t, "../../testdata/conversation.json", &recorded); len(recorded.Conversations) == 0 || len(recorded.Streams) == 0 {
		t.Fatal("the golden file has no cases")
	}
	for _, want := range recorded.Conversations {
		var key []byte
		if want.Key != "" {
			key = []byte(want.Key)
		}
		c := NewConversation(Config{Key: key, Exact: want.Exact, Selection: policy.Selection{Repeats: want.Repeats, Allowed: policy.NewAllowList(want.Allow), Policy: policy.Broad}})
		for _, turn := range want.Turns {
			for at, text := range turn.Texts {
				turn.Found[at] = golden.InBytes(text, turn.Found[at])
			}
			for at, got := range c.Replace(turn.Texts, turn.Found, turn.Answer) {
				if got.Text != turn.Masked[at] {
					t.Fatalf("%q\n got %q\nwant %q", turn.Texts[at], got.Text, turn.Masked[at])
				}
			}
		}
		if !maps.Equal(c.Mapping(), want.Mapping) {
			t.Errorf(" got %q\nwant %q", c.Mapping(), want.Mapping)
		}
	}
	restorer := NewRestorer(recorded.Mapping)
	for _, want := range recorded.Streams {
		stream := restorer.Stream()
		if want.JSON {
			stream = restorer.StreamJSON()
		}
		var got []string
		for _, piece := range want.Pieces {
			got = append(got, stream.Next(piece))
		}
		if got = append(got, stream.Flush()); !slices.Equal(got, want.Restored) {
			t.Errorf("%q\n got %q\nwant %q", want.Pieces, got, want.Restored)
		}
	}
}

func TestSelectionAndRedactionGolden(t *testing.T) {
	type selectionCase struct {
		Text            string
		Found, Selected []Entity
		Threshold       float64
		Types, Allow    []string
		Repeats         bool
		Redaction       Redaction
	}
	for _, want := range golden.Cases[selectionCase](t, "../../testdata/selection.json") {
		s := policy.Selection{Threshold: want.Threshold, Allowed: policy.NewAllowList(want.Allow), Repeats: want.Repeats, Policy: policy.Broad}
		if want.Types != nil {
			s.Types = map[string]bool{}
			for _, label := range want.Types {
				s.Types[label] = true
			}
		}
		var found []policy.Span
		for _, e := range golden.InBytes(want.Text, want.Found) {
			found = append(found, policy.Span{Start: e.Start, End: e.End, Label: e.Label, Confidence: e.Confidence})
		}
		selected := policy.Entities(want.Text, s.Select(policy.FindTables(want.Text, view.View{Text: want.Text}), found, s.Policy.Find(want.Text)))
		if expected := golden.InBytes(want.Text, want.Selected); !golden.SameEntities(selected, expected) {
			t.Fatalf("in %q\n got %v\nwant %v", want.Text, selected, expected)
		}
		got := NewConversation(Config{Selection: s}).Replace([]string{want.Text}, [][]Entity{selected}, false)[0]
		if got.Text != want.Redaction.Text || !maps.Equal(got.Mapping, want.Redaction.Mapping) {
			t.Errorf(" got %v\nwant %v", got, want.Redaction)
		}
		if restored := NewRestorer(got.Mapping).Restore(got.Text); restored != want.Text {
			t.Errorf("restored %q, want %q", restored, want.Text)
		}
	}
}
