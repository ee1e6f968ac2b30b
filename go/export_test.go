package piicrf

import "context"

// ReadBundle lets the fuzzer work in memory.
var ReadBundle = readBundle

// NewCRF spares tests the files.
var NewCRF = newCRF

// PenalizedViterbi is the decoding of an operating point. It fills path.
func (c *CRF) PenalizedViterbi(emissions []float32, continues []bool, penalty float32, path []int) (float64, error) {
	l, err := c.newLattice(emissions, continues)
	if err != nil {
		return 0, err
	}
	return c.viterbi(context.Background(), l, penalty, path)
}

// Finding is a span with its confidence and the mean of its emissions.
type Finding struct {
	Span
	Confidence, Mean float64
}

// DecodeInPieces is the detector's decoding, with pieces of any size. held is the most tokens that it had at once.
func (c *CRF) DecodeInPieces(
	emissions []float32, continues []bool, penalty float32, temperature float64, length, lookAhead int,
) (found []Finding, held int, err error) {
	given := 0
	emit := func(buffer []float32, count int) ([]float32, error) {
		buffer = append(buffer, emissions[given*len(c.tags):count*len(c.tags)]...)
		given, held = count, max(held, len(buffer)/len(c.tags))
		return buffer, nil
	}
	err = pieces{length, lookAhead}.decode(context.Background(), newPosterior(c, temperature), emit, continues, penalty,
		func(f finding) { found = append(found, Finding{f.Span, f.confidence, f.mean}) })
	return found, held, err
}

// These are tested on their own.
var SafeExp, Together = safeExp, together
