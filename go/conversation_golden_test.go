package piicrf

import (
	"maps"
	"slices"
	"testing"

	"github.com/piicrf/piicrf/go/internal/rules"
)

func TestConversationGolden(t *testing.T) {
	var golden struct {
		Conversations []struct {
			Key     string
			Repeats bool
			Allow   []string
			Turns   []struct {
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
	if readGolden(t, "testdata/conversation.json", &golden); len(golden.Conversations) == 0 || len(golden.Streams) == 0 {
		t.Fatal("the golden file has no cases")
	}
	for _, want := range golden.Conversations {
		var key []byte
		if want.Key != "" {
			key = []byte(want.Key)
		}
		c := newConversation(key, &selection{repeats: want.Repeats, allowed: rules.NewAllowList(want.Allow), policy: rules.Broad})
		for _, turn := range want.Turns {
			for at, text := range turn.Texts {
				turn.Found[at] = inBytes(text, turn.Found[at])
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
	restorer := NewRestorer(golden.Mapping)
	for _, want := range golden.Streams {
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
