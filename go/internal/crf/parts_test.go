package crf_test

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestDecodingInPartsEqualsDecodingTheWhole(t *testing.T) {
	const length, tags, part, lookAhead = 700, 5, 200, 120
	longest := 0
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 2))
		p := newProblem(r, tags/2, length, 1)
		continues := make([]bool, length)
		for at := 1; at < length; at++ {
			continues[at] = r.IntN(3) == 0
		}
		if seed%2 == 0 { // a span that outlasts several parts
			for at := r.IntN(100); at < 500+int(seed)*3 && at < length; at++ {
				p.emissions[at*tags+2] += 9
			}
		}
		penalty, temperature := []float32{0, 1, -1}[seed%3], []float64{1, 2}[r.IntN(2)]
		path := make([]int, length)
		if _, err := p.crf.PenalizedViterbi(p.emissions, continues, penalty, path); err != nil {
			t.Fatal(err)
		}
		spans, _ := p.crf.Spans(path)
		confidences, _ := p.crf.Confidences(p.emissions, continues, spans, temperature)
		found, held, err := p.crf.DecodeInParts(p.emissions, continues, penalty, temperature, part, lookAhead)
		if err != nil || len(found) != len(spans) || held > part {
			t.Fatalf("seed %d: %d spans for %d, %d tokens held, %v", seed, len(found), len(spans), held, err)
		}
		for at, span := range spans {
			if got := found[at]; got.Span != span || !(math.Abs(got.Confidence/confidences[at]-1) < 1e-6) {
				t.Fatalf("seed %d: got %v, want %v, %v", seed, got, span, confidences[at])
			}
			longest = max(longest, span.Stop-span.First)
		}
	}
	if longest < 2*part {
		t.Errorf("the longest span has only %d tokens", longest)
	}
}
