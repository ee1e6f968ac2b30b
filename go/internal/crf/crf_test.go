package crf_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/piicrf/piicrf/go/internal/crf"
	"github.com/piicrf/piicrf/go/internal/testbed"
)

// draws make scores: ordinary, tied, close enough to a large offset for rounding to tie them, and of every size.
var draws = []func(*rand.Rand) float64{
	(*rand.Rand).NormFloat64,
	func(r *rand.Rand) float64 { return 8 * r.NormFloat64() },
	func(r *rand.Rand) float64 { return 100 * r.NormFloat64() },
	func(r *rand.Rand) float64 { return float64(r.IntN(3)) },
	func(r *rand.Rand) float64 { return 0.1 * float64(r.IntN(4)) },
	func(*rand.Rand) float64 { return 0 },
	func(r *rand.Rand) float64 { return -1e4 * float64(r.IntN(2)) },
	func(r *rand.Rand) float64 { return 1<<23 + float64(r.IntN(4)) },
	func(r *rand.Rand) float64 { return (2*r.Float64() - 1) * math.Pow(10, float64(r.IntN(61)-30)) },
}

// moderate is how many of the draws keep sums small enough for float64 to give confidences to many digits.
const moderate = 7

type problem struct {
	crf       *crf.CRF
	textbook  *testbed.Textbook
	emissions []float32
	continues []bool
}

func newProblem(r *rand.Rand, types, length, kinds int) problem {
	tags := []string{"O"}
	for number := range types {
		tags = append(tags, fmt.Sprint("B-T", number), fmt.Sprint("I-T", number))
	}
	scores := func(kind, count int) []float32 {
		all := make([]float32, count)
		for at := range all {
			all[at] = float32(draws[kind](r))
		}
		return all
	}
	kind := r.IntN(kinds)
	moves := slices.Collect(slices.Chunk(scores(kind, len(tags)*len(tags)), len(tags)))
	start, end := scores(kind, len(tags)), scores(kind, len(tags))
	p := problem{
		crf.NewCRF(tags, moves, start, end), testbed.NewTextbook(moves, start, end),
		scores(r.IntN(kinds), length*len(tags)), nil,
	}
	if share := []float64{0, 0.3, 0.95}[r.IntN(3)]; share > 0 {
		for range length {
			p.continues = append(p.continues, r.Float64() < share)
		}
	}
	return p
}

func TestViterbiEqualsTheTextbook(t *testing.T) {
	for seed := range uint64(4000) {
		r := rand.New(rand.NewPCG(seed, 0))
		types, length := []int{0, 1, 2, 5, 26}[r.IntN(5)], 1+r.IntN(24)
		if seed%40 == 0 {
			length = []int{511, 512, 513, 1024, 1100}[r.IntN(5)]
		}
		p := newProblem(r, types, length, len(draws))
		penalty := []float32{0, 0.1, 4, -1000}[r.IntN(4)]
		penalized := slices.Clone(p.emissions)
		for row := range slices.Chunk(penalized, 1+2*types) {
			row[0] -= penalty
		}
		wantPath, wantScore := p.textbook.Viterbi(penalized, p.continues)
		path := make([]int, length)
		score, err := p.crf.PenalizedViterbi(p.emissions, p.continues, penalty, path)
		if err != nil || score != wantScore || !slices.Equal(path, wantPath) {
			t.Fatalf("seed %d: got %v, %v, %v\nwant %v, %v", seed, path, score, err, wantPath, wantScore)
		}
	}
}

func TestAWarmViterbiAllocatesNothing(t *testing.T) {
	var path []int
	for _, length := range []int{30, 1100, 512} {
		p := newProblem(rand.New(rand.NewPCG(1, 0)), 26, length, 1)
		if got := testing.AllocsPerRun(100, func() { path, _, _ = p.crf.ViterbiInto(path, p.emissions, p.continues) }); got != 0 {
			t.Errorf("%d tokens: %v allocations", length, got)
		}
		if want, _ := p.textbook.Viterbi(p.emissions, p.continues); !slices.Equal(path, want) {
			t.Errorf("got %v, want %v", path, want)
		}
	}
}

func TestConfidencesEqualTheTextbook(t *testing.T) {
	for seed := range uint64(600) {
		r := rand.New(rand.NewPCG(seed, 1))
		p := newProblem(r, 1+r.IntN(5), 1+r.IntN(60), moderate)
		temperature := []float64{0.05, 1, 1.6, 100}[r.IntN(4)]
		path, _ := p.textbook.Viterbi(p.emissions, p.continues)
		spans, _ := p.crf.Spans(path)
		spans = slices.DeleteFunc(spans, func(crf.Span) bool { return r.IntN(2) == 0 })
		got, err := p.crf.Confidences(p.emissions, p.continues, spans, temperature)
		if err != nil {
			t.Fatal(err)
		}
		total := p.textbook.LogSum(p.emissions, p.continues, temperature, func(int, int) bool { return true })
		for at, span := range spans {
			want := math.Exp(p.textbook.LogSum(p.emissions, p.continues, temperature, func(position, tag int) bool {
				if position == span.Stop {
					return tag != path[span.First]+1
				}
				return position < span.First || position > span.Stop || tag == path[position]
			}) - total)
			if !(math.Abs(got[at]-want) <= 1e-7) {
				t.Fatalf("seed %d, span %v: got %v, want %v", seed, span, got[at], want)
			}
		}
	}
}

func TestSafeExpEqualsExp(t *testing.T) {
	for x := -200.0; x <= 200; x += 0.0037 {
		if got, want := crf.SafeExp(x), math.Exp(x); !(math.Abs(got/want-1) < 1e-12) {
			t.Fatalf("exp(%v): got %v, want %v", x, got, want)
		}
	}
}
