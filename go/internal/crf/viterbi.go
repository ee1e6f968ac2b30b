package crf

import (
	"context"
	"slices"
	"sync"
)

// Path scores grow with the text and float32 would lose the differences between them, so they are moved back to
// zero after each block of this many tokens. Within the first block the arithmetic is pytorch-crf's, bit for bit.
const blockLength = 512

// Viterbi returns the best legal path of tag ids, and its score. Ties go to the lowest id.
func (c *CRF) Viterbi(emissions []float32, continues []bool) (path []int, score float64, err error) {
	return c.ViterbiInto([]int{}, emissions, continues)
}

// ViterbiInto is Viterbi that overwrites buffer with the path if it has the capacity. Once warm, it allocates nothing.
func (c *CRF) ViterbiInto(buffer []int, emissions []float32, continues []bool) (path []int, score float64, err error) {
	l, err := c.newLattice(emissions, continues)
	if err != nil {
		return nil, 0, err
	}
	path = slices.Grow(buffer[:0], l.length)[:l.length]
	score, err = c.viterbi(context.Background(), l, 0, path)
	return path, score, err
}

var scratch = sync.Pool{New: func() any { return new([]float32) }}

// viterbi fills path, and takes outsidePenalty from every emission of O.
//
// It keeps scores in place of back-pointers, and looks for a tag's source only along the best path. Scores for a
// whole text would double the memory that it needs. So only one block's are kept, with those that enter each block,
// from which the earlier blocks' are computed again on the way back.
func (c *CRF) viterbi(ctx context.Context, l lattice, outsidePenalty float32, path []int) (float64, error) {
	if l.length == 0 {
		return 0, nil
	}
	blocks, rows := (l.length+blockLength-1)/blockLength, 1+min(l.length, blockLength)
	buffer := scratch.Get().(*[]float32)
	defer scratch.Put(buffer)
	if size := (rows + blocks) * l.tags; len(*buffer) < size {
		*buffer = make([]float32, size)
	}
	s := search{c, l, outsidePenalty, (*buffer)[:rows*l.tags], (*buffer)[rows*l.tags:]}
	var last []float32
	var base float64
	for block := range blocks {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if block > 0 {
			peak := slices.Max(last)
			base += float64(peak)
			for tag, score := range last {
				s.entering[block*l.tags+tag] = score - peak
			}
		}
		last = s.fill(block)
	}
	tag, best := outside, impossible
	for candidate, score := range last {
		if score += c.end[candidate]; score > best {
			tag, best = candidate, score
		}
	}
	for position := l.length - 1; position > 0; position-- {
		if position%blockLength == blockLength-1 && position < l.length-1 {
			if err := ctx.Err(); err != nil {
				return 0, err
			}
			s.fill(position / blockLength)
		}
		path[position] = tag
		tag = s.source(position, tag)
	}
	path[0] = tag
	return base + float64(best), nil
}

type search struct {
	crf            *CRF
	lattice        lattice
	outsidePenalty float32
	scores         []float32 // (1 + position in the block, tag); the first row is what entered the block
	entering       []float32 // (block, tag)
}

// rows returns the scores just before a token of the filled block, and at it.
func (s *search) rows(position int) (previous, scores []float32) {
	tags := s.lattice.tags
	both := s.scores[position%blockLength*tags:]
	return both[:tags], both[tags:][:tags]
}

func (s *search) emission(position, tag int) float32 {
	if tag == outside {
		return s.lattice.row(position)[tag] - s.outsidePenalty
	}
	return s.lattice.row(position)[tag]
}

// fill computes a block's scores, and returns those at its last token.
func (s *search) fill(block int) (scores []float32) {
	l, steps := s.lattice, s.crf.steps
	copy(s.scores, s.entering[block*l.tags:][:l.tags])
	for position := block * blockLength; position < min((block+1)*blockLength, l.length); position++ {
		var previous []float32
		previous, scores = s.rows(position)
		switch {
		case position == 0:
			for tag := range scores {
				scores[tag] = s.crf.start[tag] + s.emission(position, tag)
			}
		case l.insideWord(position):
			steps.insideWord(previous, scores, l.row(position), s.emission(position, outside))
		default:
			steps.betweenWords(previous, scores, l.row(position), s.emission(position, outside))
		}
	}
	return scores
}

// source returns the lowest tag from which the tag at position can have got its score.
func (s *search) source(position, tag int) int {
	into := s.crf.between[tag]
	if s.lattice.insideWord(position) {
		into = s.crf.inside[tag]
	}
	previous, scores := s.rows(position)
	emission := s.emission(position, tag)
	for _, move := range into[:len(into)-1] {
		// The emission is added before comparing, as in pytorch-crf: its rounding can make a tie.
		if previous[move.tag]+move.score+emission == scores[tag] {
			return move.tag
		}
	}
	return into[len(into)-1].tag
}
