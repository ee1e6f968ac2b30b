package piicrf

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/piicrf/piicrf/go/internal/codepoints"
	"github.com/piicrf/piicrf/go/internal/rules"
	"github.com/piicrf/piicrf/go/internal/view"
	"github.com/piicrf/piicrf/go/internal/wordpiece"
	"github.com/piicrf/piicrf/go/policy"
)

// The golden files come from Python, by `make golden`. Their offsets are code points.

const confidenceTolerance = 1e-6

func readGolden(t testing.TB, path string, content any) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, content)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func readCases[Case any](t testing.TB, path string) []Case {
	t.Helper()
	var golden struct{ Cases []Case }
	if readGolden(t, path, &golden); len(golden.Cases) == 0 {
		t.Fatalf("%s has no cases", path)
	}
	return golden.Cases
}

func inBytes(text string, entities []Entity) []Entity {
	runes, converted := []rune(text), slices.Clone(entities)
	for at, e := range entities {
		converted[at].Start, converted[at].End = len(string(runes[:e.Start])), len(string(runes[:e.End]))
		converted[at].Source = cmp.Or(e.Source, "model") // older golden files name none
	}
	return converted
}

func sameEntities(got, want []Entity) bool {
	return slices.EqualFunc(got, want, func(a, b Entity) bool {
		near := math.Abs(a.Confidence-b.Confidence) <= confidenceTolerance
		a.Confidence = b.Confidence
		return near && a == b
	})
}

type tokensCase struct {
	Text      string
	IDs       []int32
	Offsets   [][2]int
	Continues []bool
}

func (want tokensCase) check(t *testing.T, tokens []wordpiece.Token) bool {
	t.Helper()
	got := tokensCase{Text: want.Text, Continues: wordFlags(want.Text, tokens)}
	starts, ends := codepoints.Counter{Text: want.Text}, codepoints.Counter{Text: want.Text}
	for _, token := range tokens {
		got.IDs = append(got.IDs, token.ID)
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

// TestTokensGolden also checks the far larger files of bench/parity.py, which names them in PIICRF_TOKENS_GOLDEN.
func TestTokensGolden(t *testing.T) {
	path := "testdata/tokens.json"
	if named := os.Getenv("PIICRF_TOKENS_GOLDEN"); named != "" {
		path = named
	}
	var golden struct {
		Groups []struct {
			Tokenizer json.RawMessage
			Cases     []tokensCase
		}
	}
	if readGolden(t, path, &golden); len(golden.Groups) == 0 {
		t.Fatalf("%s has no tokenizers", path)
	}
	failures := 0
	for _, group := range golden.Groups {
		tokenizer, err := wordpiece.Parse(group.Tokenizer)
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range group.Cases {
			if !want.check(t, tokenizer.Encode(want.Text)) {
				if failures++; failures == 10 {
					t.FailNow()
				}
			}
		}
	}
}

func TestWindowsGolden(t *testing.T) {
	type windowsCase struct {
		Size, Overlap, Tokens int
		Windows               [][4]int
		Paragraphs            *paragraphs
		IDs                   []int32
	}
	for _, want := range readCases[windowsCase](t, "testdata/windows.json") {
		var got [][4]int
		var tokens []wordpiece.Token
		for _, id := range want.IDs {
			tokens = append(tokens, wordpiece.Token{ID: id})
		}
		for _, w := range windows(want.Tokens, want.Size, want.Overlap, want.Paragraphs.cuts(tokens)...) {
			got = append(got, [4]int{w.start, w.end, w.keepStart, w.keepEnd})
		}
		if !slices.Equal(got, want.Windows) {
			t.Errorf("got %v, want %+v", got, want)
		}
	}
}

func TestCRFGolden(t *testing.T) {
	type crfCase struct {
		Name               string
		CRF                json.RawMessage
		Emissions          scores
		Continues          []bool
		Temperature, Score float64
		Path               []int
		Spans              []Span
		Confidences        []float64
	}
	var golden struct{ Tags []string }
	readGolden(t, "testdata/crf.json", &golden)
	for _, want := range readCases[crfCase](t, "testdata/crf.json") {
		t.Run(want.Name, func(t *testing.T) {
			crf, err := parseTransitions(golden.Tags, want.CRF)
			if err != nil {
				t.Fatal(err)
			}
			path, score, err := crf.Viterbi(want.Emissions, want.Continues)
			if err != nil || !slices.Equal(path, want.Path) || score != want.Score {
				t.Fatalf("got %v, %v, %v\nwant %v, %v", path, score, err, want.Path, want.Score)
			}
			spans, err := crf.Spans(path)
			if err != nil || !slices.Equal(spans, want.Spans) {
				t.Fatalf("got %v, %v\nwant %v", spans, err, want.Spans)
			}
			if want.Temperature == 0 {
				return
			}
			confidences, err := crf.Confidences(want.Emissions, want.Continues, spans, want.Temperature)
			near := func(a, b float64) bool { return math.Abs(a-b) <= confidenceTolerance }
			if err != nil || !slices.EqualFunc(confidences, want.Confidences, near) {
				t.Errorf("got %v, %v\nwant %v", confidences, err, want.Confidences)
			}
		})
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
	for _, want := range readCases[selectionCase](t, "testdata/selection.json") {
		s := selection{threshold: &want.Threshold, allowed: rules.NewAllowList(want.Allow), repeats: want.Repeats, policy: rules.Broad}
		if want.Types != nil {
			s.types = setOf(want.Types)
		}
		var found []rules.Span
		for _, e := range inBytes(want.Text, want.Found) {
			found = append(found, rules.Span{Start: e.Start, End: e.End, Label: e.Label, Confidence: e.Confidence})
		}
		selected := s.apply(want.Text, view.View{Text: want.Text}, found, s.policy.Find(want.Text, nil))
		if expected := inBytes(want.Text, want.Selected); !sameEntities(selected, expected) {
			t.Fatalf("in %q\n got %v\nwant %v", want.Text, selected, expected)
		}
		got := newRedactor(want.Text).redact(want.Text, selected)
		if got.Text != want.Redaction.Text || !maps.Equal(got.Mapping, want.Redaction.Mapping) {
			t.Errorf(" got %v\nwant %v", got, want.Redaction)
		}
		if restored := Restore(got.Text, got.Mapping); restored != want.Text {
			t.Errorf("restored %q, want %q", restored, want.Text)
		}
	}
}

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
	bundle, err := LoadBundle(dir)
	if err != nil {
		t.Fatal(err)
	}
	var golden struct{ Files map[string]string }
	if readGolden(t, path, &golden); !maps.Equal(golden.Files, bundle.manifest.Files) {
		t.Fatalf("%s was written for another bundle", path)
	}
	type detectionCase struct {
		tokensCase
		Emissions scores
		Path      []int
		Entities  map[string][]Entity
		Personal  []Entity
	}
	for _, want := range readCases[detectionCase](t, path) {
		readable := view.Readable(want.Text)
		tokens := bundle.tokenize(readable.Text)
		if !(tokensCase{readable.Text, want.IDs, want.Offsets, want.Continues}).check(t, tokens) {
			continue
		}
		if path, _, err := bundle.crf.Viterbi(want.Emissions, want.Continues); err != nil || !slices.Equal(path, want.Path) {
			t.Errorf("path of %q\n got %v, %v\nwant %v", want.Text, path, err, want.Path)
		}
		if want.Personal == nil { // the first release wrote this file, and its entities lack the rules'
			continue
		}
		detector := &Detector{bundle: bundle}
		recorded := func([]float32, int) ([]float32, error) { return want.Emissions, nil }
		check := func(name string, option Option, expected []Entity) {
			s, err := detector.newSelection([]Option{option})
			if err != nil {
				t.Fatal(err)
			}
			found, err := bundle.decode(context.Background(), readable.Text, tokens, recorded, s.outsidePenalty)
			matches := s.policy.Find(readable.Text, detector.Types())
			if got := s.apply(want.Text, readable, found, matches); err != nil || !sameEntities(got, inBytes(want.Text, expected)) {
				t.Errorf("%s entities of %q\n got %v, %v\nwant %v in code points", name, want.Text, got, err, expected)
			}
		}
		for point, expected := range want.Entities {
			check(point, WithOperatingPoint(point), expected)
		}
		check(policy.Personal, WithPolicy((*policy.Policy)(rules.Personal)), want.Personal)
	}
}
