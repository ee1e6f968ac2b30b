package piicrf_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/piicrf/piicrf/go/internal/testbed"
)

func TestDecodingInPiecesEqualsDecodingTheWhole(t *testing.T) {
	const length, tags, piece, lookAhead = 700, 5, 200, 120
	longest := 0
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 2))
		p := newProblem(r, tags/2, length, 1)
		continues := make([]bool, length)
		for at := 1; at < length; at++ {
			continues[at] = r.IntN(3) == 0
		}
		if seed%2 == 0 { // a span that outlasts several pieces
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
		found, held, err := p.crf.DecodeInPieces(p.emissions, continues, penalty, temperature, piece, lookAhead)
		if err != nil || len(found) != len(spans) || held > piece {
			t.Fatalf("seed %d: %d spans for %d, %d tokens held, %v", seed, len(found), len(spans), held, err)
		}
		for at, span := range spans {
			mean := 0.0
			for _, score := range p.emissions[span.First*tags : span.Stop*tags] {
				mean += float64(score) / float64((span.Stop-span.First)*tags)
			}
			if got := found[at]; got.Span != span || !(math.Abs(got.Confidence/confidences[at]-1) < 1e-6 && math.Abs(got.Mean-mean) < 1e-9) {
				t.Fatalf("seed %d: got %v, want %v, %v, %v", seed, got, span, confidences[at], mean)
			}
			longest = max(longest, span.Stop-span.First)
		}
	}
	if longest < 2*piece {
		t.Errorf("the longest span has only %d tokens", longest)
	}
}

func TestATextOfSeveralPiecesLosesNothing(t *testing.T) {
	detector, _ := testbed.NewDetector(t, phrases)
	text := strings.Repeat("555-0173 x Ann ", 3500) // 42,000 tokens
	if got := values(t, detector, text); !slices.Equal(got, slices.Repeat([]string{"555-0173", "Ann"}, 3500)) {
		t.Errorf("got %d values", len(got))
	}
}
