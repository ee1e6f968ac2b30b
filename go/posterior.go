package piicrf

import (
	"context"
	"fmt"
	"math"
	"slices"
)

const (
	minTemperature, maxTemperature = 0.01, 100
	// A scaled sum below this may have lost terms to underflow, and is taken again in logarithms.
	smallestSafeSum = 1e-200
)

// Confidences returns, for each of the sorted and disjoint spans, the probability that its tokens are exactly
// one span of its label. Every score is first divided by temperature; 1 leaves the CRF as it is.
func (c *CRF) Confidences(emissions []float32, continues []bool, spans []Span, temperature float64) ([]float64, error) {
	l, err := c.newLattice(emissions, continues)
	if err != nil {
		return nil, err
	}
	if !(temperature >= minTemperature && temperature <= maxTemperature) {
		return nil, fmt.Errorf("the temperature must be from %v to %v", minTemperature, maxTemperature)
	}
	return newPosterior(c, temperature).confidences(context.Background(), l, spans)
}

// posterior is a CRF prepared for forward-backward at one temperature.
type posterior struct {
	crf               *CRF
	temperature       float64
	forward, backward map[bool][]fan // inside a word or not -> tag -> its moves in, or out
}

// fan is all the legal moves at one end of a tag.
type fan struct {
	tags    []int
	scores  []float64
	peak    float64
	weights []float64 // exp(score - peak)
}

func newPosterior(c *CRF, temperature float64) *posterior {
	p := &posterior{c, temperature, map[bool][]fan{}, map[bool][]fan{}}
	for insideWord, into := range map[bool][][]move{false: c.between, true: c.inside} {
		out := make([][]move, len(into))
		for to, moves := range into {
			for _, from := range moves {
				out[from.tag] = append(out[from.tag], move{to, from.score})
			}
		}
		for tag := range into {
			p.forward[insideWord] = append(p.forward[insideWord], p.newFan(into[tag]))
			p.backward[insideWord] = append(p.backward[insideWord], p.newFan(out[tag]))
		}
	}
	return p
}

func (p *posterior) newFan(moves []move) fan {
	f := fan{peak: math.Inf(-1)}
	for _, move := range moves {
		f.tags, f.scores = append(f.tags, move.tag), append(f.scores, p.tempered(move.score))
		f.peak = max(f.peak, p.tempered(move.score))
	}
	for _, score := range f.scores {
		f.weights = append(f.weights, math.Exp(score-f.peak))
	}
	return f
}

func (p *posterior) tempered(score float32) float64 { return float64(score) / p.temperature }

func (p *posterior) addTempered(sums []float64, scores []float32) {
	for tag, score := range scores {
		sums[tag] += p.tempered(score)
	}
}

// confidences keeps one row of forward and of backward scores, and notes what each span needs as it passes.
func (p *posterior) confidences(ctx context.Context, l lattice, spans []Span) ([]float64, error) {
	if len(spans) == 0 {
		return nil, nil
	}
	logs, begins, err := p.interiors(l, spans)
	if err != nil {
		return nil, err
	}
	total, err := p.addLeadIns(ctx, l, spans, begins, logs)
	if err != nil {
		return nil, err
	}
	if err := p.addLeadOuts(ctx, l, spans, begins, logs); err != nil {
		return nil, err
	}
	for at, log := range logs {
		logs[at] = math.Exp(min(0, log-total))
	}
	return logs, nil
}

// interiors returns each span's score after its first token, and its B tag.
func (p *posterior) interiors(l lattice, spans []Span) (logs []float64, begins []int, err error) {
	logs, begins = make([]float64, len(spans)), make([]int, len(spans))
	previousStop := 0
	for at, span := range spans {
		begins[at] = slices.Index(p.crf.tags, "B-"+span.Label)
		if begins[at] < 0 || span.First < previousStop || span.Stop <= span.First || span.Stop > l.length {
			return nil, nil, fmt.Errorf("span %d has an unknown label, is out of order or lies outside the tokens", at)
		}
		tag, inside := begins[at], begins[at]+1
		for position := span.First + 1; position < span.Stop; position++ {
			logs[at] += p.tempered(scoreFrom(p.crf.between[inside], tag)) + p.tempered(l.row(position)[inside])
			tag = inside
		}
		previousStop = span.Stop
	}
	return logs, begins, nil
}

// addLeadIns adds the score of all paths up to each span's B tag, and returns the score of all whole paths.
func (p *posterior) addLeadIns(ctx context.Context, l lattice, spans []Span, begins []int, logs []float64) (float64, error) {
	alpha := newSweep(l.tags)
	p.addTempered(alpha.logs, p.crf.start)
	next := 0
	for position := range l.length {
		if position%blockLength == 0 && ctx.Err() != nil {
			return 0, ctx.Err()
		}
		if position > 0 {
			alpha.step(p.forward[l.insideWord(position)])
		}
		p.addTempered(alpha.logs, l.row(position))
		if next < len(spans) && spans[next].First == position {
			logs[next] += alpha.logs[begins[next]]
			next++
		}
	}
	p.addTempered(alpha.logs, p.crf.end)
	return logSumExp(alpha.logs), nil
}

// addLeadOuts adds the score of all paths onward from each span's last tag that do not prolong the span.
func (p *posterior) addLeadOuts(ctx context.Context, l lattice, spans []Span, begins []int, logs []float64) error {
	beta := newSweep(l.tags)
	p.addTempered(beta.logs, p.crf.end)
	lastTag := func(at int) int { return begins[at] + min(spans[at].Stop-spans[at].First-1, 1) }
	next := len(spans) - 1
	if spans[next].Stop == l.length {
		logs[next] += beta.logs[lastTag(next)]
		next--
	}
	for position := l.length - 1; next >= 0; position-- {
		if position%blockLength == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		fans := p.backward[l.insideWord(position)]
		p.addTempered(beta.logs, l.row(position))
		if spans[next].Stop == position {
			logs[next] += beta.exactSum(fans[lastTag(next)], begins[next]+1)
			next--
		}
		beta.step(fans)
	}
	return nil
}

// sweep is one row of forward or backward scores, as logarithms, with room to compute the next.
type sweep struct{ logs, next, scaled, terms []float64 }

func newSweep(tags int) *sweep {
	return &sweep{make([]float64, tags), make([]float64, tags), make([]float64, tags), make([]float64, 0, tags)}
}

// step moves on by one token. As a product of scaled exponentials, it costs one exp for each tag, not for each move.
func (s *sweep) step(fans []fan) {
	peak := slices.Max(s.logs) // finite, since O is always possible
	for tag, log := range s.logs {
		s.scaled[tag] = math.Exp(log - peak)
	}
	for tag := range fans {
		fan, sum := &fans[tag], 0.0
		for at, other := range fan.tags {
			sum += s.scaled[other] * fan.weights[at]
		}
		if sum >= smallestSafeSum {
			s.next[tag] = math.Log(sum) + peak + fan.peak
		} else {
			s.next[tag] = s.exactSum(*fan, -1)
		}
	}
	s.logs, s.next = s.next, s.logs
}

// exactSum returns the score of all the fan's moves but the one with the tag except.
func (s *sweep) exactSum(f fan, except int) float64 {
	terms := s.terms
	for at, other := range f.tags {
		if other != except {
			terms = append(terms, s.logs[other]+f.scores[at])
		}
	}
	return logSumExp(terms)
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
