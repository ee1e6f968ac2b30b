package piicrf

import (
	"context"
	"slices"
)

// Path scores grow with the text and float32 would lose the differences between them, so they are moved back to
// zero after each block of this many tokens. Within the first block the arithmetic is pytorch-crf's, bit for bit.
const blockLength = 512

// Viterbi returns the best legal path of tag ids, and its score. Ties go to the lowest id.
func (c *CRF) Viterbi(emissions []float32, continues []bool) (path []int, score float64, err error) {
	l, err := c.newLattice(emissions, continues)
	if err != nil {
		return nil, 0, err
	}
	return c.viterbi(context.Background(), l, 0)
}

// viterbi takes outsidePenalty from every emission of O.
//
// Back-pointers for a whole text would double the memory that it needs. So only one block's are kept, with the
// scores at the start of each block, from which the earlier blocks' are computed again on the way back.
func (c *CRF) viterbi(ctx context.Context, l lattice, outsidePenalty float32) ([]int, float64, error) {
	if l.length == 0 {
		return []int{}, 0, nil
	}
	search := search{c, l, outsidePenalty, make([]int32, min(l.length, blockLength)*l.tags)}
	var entering [][]float32
	var score []float32
	var base float64
	for first := 0; first < l.length; first += blockLength {
		if err := ctx.Err(); err != nil {
			return nil, 0, err
		}
		if first > 0 {
			peak := slices.Max(score)
			base += float64(peak)
			for tag := range score {
				score[tag] -= peak
			}
		}
		entering = append(entering, score)
		score = search.block(first, score)
	}
	for tag := range score {
		score[tag] += c.end[tag]
	}
	best := slices.Max(score)
	tag := slices.Index(score, best)
	path := make([]int, l.length)
	for position := l.length - 1; position >= 0; position-- {
		if position%blockLength == blockLength-1 && position < l.length-1 {
			if err := ctx.Err(); err != nil {
				return nil, 0, err
			}
			search.block(position+1-blockLength, entering[position/blockLength])
		}
		path[position] = tag
		tag = int(search.history[position%blockLength*l.tags+tag])
	}
	return path, base + float64(best), nil
}

type search struct {
	crf            *CRF
	lattice        lattice
	outsidePenalty float32
	history        []int32 // (position in the block, tag) -> the best tag before
}

// block fills the history of the block that begins at first, and returns the scores at its last token.
func (s *search) block(first int, entering []float32) []float32 {
	l := s.lattice
	previous, score := make([]float32, l.tags), make([]float32, l.tags)
	copy(score, entering)
	for position := first; position < min(first+blockLength, l.length); position++ {
		previous, score = score, previous
		into := s.crf.between
		if l.insideWord(position) {
			into = s.crf.inside
		}
		history := s.history[(position-first)*l.tags:]
		for to, emission := range l.row(position) {
			if to == outside {
				emission -= s.outsidePenalty
			}
			if position == 0 {
				score[to] = s.crf.start[to] + emission
				continue
			}
			best, source := impossible, 0
			for _, move := range into[to] {
				// The emission is added before comparing, as in pytorch-crf: its rounding can make a tie.
				if candidate := previous[move.tag] + move.score + emission; candidate > best {
					best, source = candidate, move.tag
				}
			}
			score[to], history[to] = best, int32(source)
		}
	}
	return score
}
