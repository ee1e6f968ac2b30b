package crf

import "math"

// steps moves Viterbi's scores on by one token, with the textbook's results and a small part of its work.
//
// An I tag has only two sources. O and the B tags, the open tags, may follow any tag, but few sources can compete
// with the leading one. Rounding never reverses an order, so neither dropping a source that is behind in exact
// arithmetic nor adding the emission after the maximum changes a score.
type steps struct {
	moves   [][]float32 // (from, to)
	prolong []float32   // tag -> its move to the I tag of its type
	gains   [][]float32 // (leader, rival) -> at least the most that rival gains on leader in a move to an open tag
}

func newSteps(moves [][]float32) *steps {
	s := &steps{moves, make([]float32, len(moves)), make([][]float32, len(moves))}
	for leader := range moves {
		s.prolong[leader] = moves[leader][insideOf(leader)]
		s.gains[leader] = make([]float32, len(moves))
		for rival := range moves {
			gain := moves[rival][outside] - moves[leader][outside]
			for begin := 1; begin < len(moves); begin += 2 {
				gain = max(gain, moves[rival][begin]-moves[leader][begin])
			}
			s.gains[leader][rival] = math.Nextafter32(gain, math.MaxFloat32) // it may have been rounded down
		}
	}
	return s
}

func (s *steps) insideWord(previous, scores, emissions []float32, outsideEmission float32) {
	scores, emissions, prolong := scores[:len(previous)], emissions[:len(previous)], s.prolong[:len(previous)]
	scores[outside] = previous[outside] + prolong[outside] + outsideEmission
	for inside := 2; inside < len(previous); inside += 2 {
		begin := inside - 1
		scores[begin] = impossible
		scores[inside] = max(previous[begin]+prolong[begin], previous[inside]+prolong[inside]) + emissions[inside]
	}
}

func (s *steps) betweenWords(previous, scores, emissions []float32, outsideEmission float32) {
	leader, lead := outside, previous[outside]
	for tag, score := range previous {
		if score > lead {
			leader, lead = tag, score
		}
	}
	scores, emissions, prolong := scores[:len(previous)], emissions[:len(previous)], s.prolong[:len(previous)]
	moves := s.moves[leader][:len(previous)]
	scores[outside] = lead + moves[outside] + outsideEmission
	for inside := 2; inside < len(previous); inside += 2 {
		begin := inside - 1
		scores[begin] = lead + moves[begin] + emissions[begin]
		scores[inside] = max(previous[begin]+prolong[begin], previous[inside]+prolong[inside]) + emissions[inside]
	}
	for rival, gain := range s.gains[leader][:len(previous)] {
		if score := previous[rival]; score+gain >= lead && rival != leader {
			moves := s.moves[rival][:len(previous)]
			scores[outside] = max(scores[outside], score+moves[outside]+outsideEmission)
			for begin := 1; begin < len(previous); begin += 2 {
				scores[begin] = max(scores[begin], score+moves[begin]+emissions[begin])
			}
		}
	}
}
