package crf

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/piicrf/piicrf/go/internal/golden"
)

const confidenceTolerance = 1e-6

func TestCRFGolden(t *testing.T) {
	type crfCase struct {
		Name               string
		CRF                json.RawMessage
		Emissions          Scores
		Continues          []bool
		Temperature, Score float64
		Path               []int
		Spans              []Span
		Confidences        []float64
	}
	var recorded struct{ Tags []string }
	golden.Read(t, "../../testdata/crf.json", &recorded)
	for _, want := range golden.Cases[crfCase](t, "../../testdata/crf.json") {
		t.Run(want.Name, func(t *testing.T) {
			crf, err := ParseTransitions(recorded.Tags, want.CRF)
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
