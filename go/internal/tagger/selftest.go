package tagger

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/piicrf/piicrf/go/internal/text/view"
	"github.com/piicrf/piicrf/go/internal/tokenizer"
)

func (t *Tagger) selfTest(ctx context.Context) error {
	test := t.bundle.Manifest.SelfTest
	tolerance := *test.Tolerance
	for at, recorded := range test.Cases {
		tokens := Tokenize(t.bundle, view.Readable(recorded.Text).Text)
		whole := tokenizer.Stretch{Stop: len(tokens)}
		emissions, err := t.emitter(ctx, &textWorkers{share: t.share}, tokens, whole)(nil, len(tokens))
		if err != nil {
			return fmt.Errorf("self-test %d: %w", at+1, err)
		}
		want := slices.Concat(recorded.Emissions...)
		if len(recorded.Emissions) != len(tokens) || len(want) != len(emissions) ||
			!slices.ContainsFunc(want, func(score float32) bool { return score != 0 }) {
			return fmt.Errorf("self-test %d does not fit the bundle's tokenizer and tags; quantize it again", at+1)
		}
		if off := relativeError(emissions, want); !(off <= tolerance) {
			return fmt.Errorf("the model fails self-test %d on this CPU: its emissions are off by %.0f%%, and %.0f%% "+
				"is allowed; run `piicrf quantize` on a machine like this one", at+1, 100*off, 100*tolerance)
		}
	}
	return nil
}

func relativeError(got, want []float32) float64 {
	var squaredError, squaredSize float64
	for at := range want {
		difference := float64(got[at]) - float64(want[at])
		squaredError += difference * difference
		squaredSize += float64(want[at]) * float64(want[at])
	}
	return math.Sqrt(squaredError / squaredSize)
}
