package piicrf

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/piicrf/piicrf/go/internal/bundle"
	"github.com/piicrf/piicrf/go/internal/crf"
	"github.com/piicrf/piicrf/go/internal/golden"
	rules "github.com/piicrf/piicrf/go/internal/policy"
	"github.com/piicrf/piicrf/go/internal/tagger"
	"github.com/piicrf/piicrf/go/internal/text/view"
	"github.com/piicrf/piicrf/go/policy"
)

// TestBundleGolden checks a bundle against the golden.json that `piicrf quantize` wrote into it:
//
//	PIICRF_BUNDLE=/absolute/folder go test -run TestBundleGolden .
//
// Without the variable it checks the tiny trained bundle in testdata.
func TestBundleGolden(t *testing.T) {
	dir, path := "testdata/bundle", "testdata/detection.json"
	if named := os.Getenv("PIICRF_BUNDLE"); named != "" {
		dir, path = named, filepath.Join(named, "golden.json")
	}
	loaded, err := bundle.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	var recorded struct{ Files map[string]string }
	if golden.Read(t, path, &recorded); !maps.Equal(recorded.Files, loaded.Manifest.Files) {
		t.Fatalf("%s was written for another bundle", path)
	}
	type detectionCase struct {
		golden.Tokens
		Emissions crf.Scores
		Path      []int
		Entities  map[string][]Entity
		Personal  []Entity `json:"under_personal"`
	}
	for _, want := range golden.Cases[detectionCase](t, path) {
		readable := view.Readable(want.Text)
		tokens := tagger.Tokenize(loaded, readable.Text)
		if !(golden.Tokens{Text: readable.Text, IDs: want.IDs, Offsets: want.Offsets, Continues: want.Continues}).Check(t, tokens) {
			continue
		}
		if path, _, err := loaded.CRF.Viterbi(want.Emissions, want.Continues); err != nil || !slices.Equal(path, want.Path) {
			t.Errorf("path of %q\n got %v, %v\nwant %v", want.Text, path, err, want.Path)
		}
		if want.Personal == nil { // an earlier release wrote this file, with its own rules
			continue
		}
		detector := &Detector{bundle: loaded}
		check := func(name string, option Option, expected []Entity) {
			s, err := detector.newSelection([]Option{option})
			if err != nil {
				t.Fatal(err)
			}
			found, err := tagger.Decode(context.Background(), loaded, readable.Text, tokens, want.Emissions, s.outsidePenalty)
			matches := s.Policy.Find(readable.Text)
			if got := s.apply(want.Text, rules.FindTables(want.Text, readable), found, matches); err != nil || !golden.SameEntities(got, golden.InBytes(want.Text, expected)) {
				t.Errorf("%s entities of %q\n got %v, %v\nwant %v in code points", name, want.Text, got, err, expected)
			}
		}
		for point, expected := range want.Entities {
			check(point, WithOperatingPoint(point), expected)
		}
		check(policy.Personal, WithPolicy((*policy.Policy)(rules.Personal)), want.Personal)
	}
}
