package tagger_test

import (
	"slices"
	"testing"

	"github.com/piicrf/piicrf/go/internal/bundle"
	"github.com/piicrf/piicrf/go/internal/golden"
	"github.com/piicrf/piicrf/go/internal/tagger"
)

func TestWindowsGolden(t *testing.T) {
	loaded, err := bundle.Load("../../testdata/bundle2")
	if err != nil {
		t.Fatal(err)
	}
	type windowsCase struct {
		golden.Tokens
		Size, Overlap int
		Stretches     [][2]int
		Windows       [][4]int
	}
	for _, want := range golden.Cases[windowsCase](t, "../../testdata/windows.json") {
		tokens, windowing := tagger.Tokenize(loaded, want.Text), loaded.Manifest.Windowing()
		if !want.Check(t, tokens) {
			continue
		}
		windowing.Size, windowing.Overlap = want.Size, want.Overlap
		var got windowsCase
		for _, s := range windowing.Stretches(want.Text, tokens) {
			got.Stretches = append(got.Stretches, [2]int{s.Start, s.Stop})
			for _, w := range windowing.Windows(s) {
				got.Windows = append(got.Windows, [4]int{w.Start, w.End, w.KeepStart, w.KeepEnd})
			}
		}
		if !slices.Equal(got.Stretches, want.Stretches) || !slices.Equal(got.Windows, want.Windows) {
			t.Errorf("in %q\n got %v, %v\nwant %v, %v", want.Text, got.Stretches, got.Windows, want.Stretches, want.Windows)
		}
	}
}
