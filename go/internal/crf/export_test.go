package crf

import "context"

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

// DecodeInParts is the detector's decoding, with parts of any size. held is the most tokens that it had at once.
func (c *CRF) DecodeInParts(
	emissions []float32, continues []bool, penalty float32, temperature float64, length, lookAhead int,
) (found []Finding, held int, err error) {
	given := 0
	emit := func(buffer []float32, count int) ([]float32, error) {
		buffer = append(buffer, emissions[given*len(c.tags):count*len(c.tags)]...)
		given, held = count, max(held, len(buffer)/len(c.tags))
		return buffer, nil
	}
	err = partSize{length, lookAhead}.decode(context.Background(), NewDecoder(c, temperature), emit, continues, penalty,
		func(f Finding) { found = append(found, f) })
	return found, held, err
}

// SafeExp is tested on its own.
var SafeExp = safeExp
