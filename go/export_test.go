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
