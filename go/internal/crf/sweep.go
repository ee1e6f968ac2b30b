package crf

import (
	"math"
	"slices"
)

// Three factors within e^±safeLog of 1 have a product that float64 holds to full precision.
const safeLog = 200

var smallestSafe = math.Exp(-safeLog)

// sweep is one row of forward or backward scores.
//
// As a rule it holds scaled exponentials, so that a step is a matrix product. While the scores are too far apart
// for that, as deep inside a long key, it holds the scores themselves, which is slower and loses none to underflow.
type sweep struct {
	values, next, spare []float64
	scaled              bool
	scale               float64 // if scaled, a tag's score is scale + log(value)
	temperature         float64
}

func newSweep(scores []float32, temperature float64) *sweep {
	tags := len(scores)
	all := make([]float64, 3*tags)
	for tag, score := range scores {
		all[tag] = float64(score) / temperature
	}
	return &sweep{values: all[:tags], next: all[tags : 2*tags], spare: all[2*tags:], temperature: temperature}
}

func (s *sweep) score(tag int) float64 {
	if s.scaled {
		return s.scale + math.Log(s.values[tag])
	}
	return s.values[tag]
}

func (s *sweep) scores() []float64 {
	all := make([]float64, len(s.values))
	for tag := range all {
		all[tag] = s.score(tag)
	}
	return all
}

// emit adds a token's emissions.
func (s *sweep) emit(emissions []float32) {
	if !s.scaled || !allWithin(emissions, float32(safeLog*s.temperature)) {
		s.unscale()
		for tag, emission := range emissions {
			s.values[tag] += float64(emission) / s.temperature
		}
		s.scaleIfSafe()
		return
	}
	// The sum is positive, since O is always possible.
	sum, least, inverseTemperature := 0.0, math.Inf(1), 1/s.temperature
	for tag, value := range s.values {
		if value > 0 {
			value *= safeExp(float64(emissions[tag]) * inverseTemperature)
			s.values[tag], sum = value, sum+value
			if value < least {
				least = value
			}
		}
	}
	if least < sum*smallestSafe {
		s.unscale()
		return
	}
	s.scale += math.Log(sum)
	factor := 1 / sum
	for tag := range s.values {
		s.values[tag] *= factor
	}
}

// step moves on by one token.
func (s *sweep) step(t *transfer) {
	if s.scaled && t.safe {
		t.multiply(s.values, s.next, s.spare)
	} else {
		s.unscale()
		for tag, links := range t.links {
			s.next[tag] = s.sumOver(links, -1)
		}
	}
	s.values, s.next = s.next, s.values
}

// sumOver returns the score of all the links but the one with the tag except.
func (s *sweep) sumOver(links []link, except int) float64 {
	terms := s.spare[:0]
	for _, link := range links {
		if link.tag != except {
			terms = append(terms, s.score(link.tag)+link.score)
		}
	}
	return logSumExp(terms)
}

// meet returns the score of all whole paths, given the other direction's scores at the same token.
func (s *sweep) meet(other []float64) float64 {
	for tag := range s.spare {
		s.spare[tag] = s.score(tag) + other[tag]
	}
	return logSumExp(s.spare)
}

func (s *sweep) unscale() {
	for tag := range s.values {
		s.values[tag] = s.score(tag)
	}
	s.scaled = false
}

func (s *sweep) scaleIfSafe() {
	peak := slices.Max(s.values)
	if slices.ContainsFunc(s.values, func(score float64) bool { return peak-score > safeLog && !math.IsInf(score, -1) }) {
		return
	}
	for tag, score := range s.values {
		s.values[tag] = math.Exp(score - peak)
	}
	s.scaled, s.scale = true, peak
}

func logSumExp(logs []float64) float64 {
	peak, sum := -math.MaxFloat64, 0.0 // finite even if every term is -Inf
	for _, log := range logs {
		peak = max(peak, log)
	}
	for _, log := range logs {
		sum += math.Exp(log - peak)
	}
	return math.Log(sum) + peak
}

// roots holds the bits of 2^(n/256).
var roots = func() (bits [256]uint64) {
	for n := range bits {
		bits[n] = math.Float64bits(math.Exp2(float64(n) / 256))
	}
	return bits
}()

// safeExp is math.Exp to 12 digits for an x within ±safeLog. It is inlined, and several times faster.
func safeExp(x float64) float64 {
	n := int64(x*(256/math.Ln2)+(1<<20+0.5)) - 1<<20 // rounded
	x -= float64(n) * (math.Ln2 / 256)
	return math.Float64frombits(roots[n&255]+uint64(n>>8)<<52) * (1 + x + x*x*(1./2+x*(1./6)))
}
