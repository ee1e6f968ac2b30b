package testbed

import (
	"math"
	"slices"
)

// Textbook is a BIO CRF decoded the plain way, for the real one to be checked and timed against.
type Textbook struct {
	start, end      []float32
	between, inside [][]float32 // (to, from)
}

// NewTextbook takes moves as (from, to), and makes the illegal ones impossible.
func NewTextbook(moves [][]float32, start, end []float32) *Textbook {
	impossible := float32(math.Inf(-1))
	t := &Textbook{start: slices.Clone(start), end: end}
	for to := range moves {
		between, inside := slices.Repeat([]float32{impossible}, len(moves)), slices.Repeat([]float32{impossible}, len(moves))
		isInside := to > 0 && to%2 == 0
		for from := range moves {
			prolongs := isInside && (from == to || from == to-1)
			if prolongs || !isInside {
				between[from] = moves[from][to]
			}
			if prolongs || from == 0 && to == 0 {
				inside[from] = moves[from][to]
			}
		}
		if isInside {
			t.start[to] = impossible
		}
		t.between, t.inside = append(t.between, between), append(t.inside, inside)
	}
	return t
}

func (t *Textbook) into(continues []bool, position int) [][]float32 {
	if continues != nil && continues[position] {
		return t.inside
	}
	return t.between
}

// Viterbi is the triple loop, for one token or more. As the real one does, it moves the scores back to zero
// every 512 tokens.
func (t *Textbook) Viterbi(emissions []float32, continues []bool) (path []int, total float64) {
	tags := len(t.start)
	path = make([]int, len(emissions)/tags)
	previous, scores, history := make([]float32, tags), make([]float32, tags), make([]int32, len(emissions))
	for tag := range scores {
		scores[tag] = t.start[tag] + emissions[tag]
	}
	for position := 1; position < len(path); position++ {
		previous, scores = scores, previous
		if position%512 == 0 {
			peak := slices.Max(previous)
			total += float64(peak)
			for tag := range previous {
				previous[tag] -= peak
			}
		}
		for to, moves := range t.into(continues, position) {
			best, source, emission := float32(math.Inf(-1)), 0, emissions[position*tags+to]
			for from, move := range moves {
				if score := previous[from] + move + emission; score > best {
					best, source = score, from
				}
			}
			scores[to], history[position*tags+to] = best, int32(source)
		}
	}
	for tag := range scores {
		scores[tag] += t.end[tag]
	}
	best := slices.Max(scores)
	for position, tag := len(path)-1, slices.Index(scores, best); position >= 0; position-- {
		path[position], tag = tag, int(history[position*tags+tag])
	}
	return path, total + float64(best)
}

// LogSum is the forward algorithm in logarithms, over the paths that have only allowed tags.
func (t *Textbook) LogSum(emissions []float32, continues []bool, temperature float64, allowed func(position, tag int) bool) float64 {
	tags := len(t.start)
	sum := func(scores []float64, moves []float32) float64 {
		peak, total := -math.MaxFloat64, 0.0
		for tag, move := range moves {
			peak = max(peak, scores[tag]+float64(move)/temperature)
		}
		for tag, move := range moves {
			total += math.Exp(scores[tag] + float64(move)/temperature - peak)
		}
		return peak + math.Log(total)
	}
	previous, scores := make([]float64, tags), make([]float64, tags)
	for position := range len(emissions) / tags {
		previous, scores = scores, previous
		for tag, moves := range t.into(continues, position) {
			switch emission := float64(emissions[position*tags+tag]) / temperature; {
			case !allowed(position, tag):
				scores[tag] = math.Inf(-1)
			case position == 0:
				scores[tag] = float64(t.start[tag])/temperature + emission
			default:
				scores[tag] = sum(previous, moves) + emission
			}
		}
	}
	return sum(scores, t.end)
}
