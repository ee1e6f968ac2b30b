package piicrf

import (
	"context"
	"fmt"
	"math"
	"slices"
)

const minTemperature, maxTemperature = 0.01, 100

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
	if len(spans) == 0 {
		return nil, nil
	}
	openers, previousStop := make([]int, len(spans)), 0
	for at, span := range spans {
		openers[at] = slices.Index(c.tags, "B-"+span.Label)
		if openers[at] < 0 || span.First < previousStop || span.Stop <= span.First || span.Stop > l.length {
			return nil, fmt.Errorf("span %d has an unknown label, is out of order or lies outside the tokens", at)
		}
		previousStop = span.Stop
	}
	p, alpha := newPosterior(c, temperature), newSweep(c.start, temperature)
	logs, rests, err := p.weigh(context.Background(), l, spans, openers, alpha, spans[len(spans)-1].First)
	for at := range logs {
		logs[at] = probability(logs[at] + rests[at])
	}
	return logs, err
}

func probability(log float64) float64 { return math.Exp(min(0, log)) }

// posterior is a CRF prepared for forward-backward at one temperature.
type posterior struct {
	crf               *CRF
	temperature       float64
	forward, backward transfers
}

type transfers struct{ between, inside *transfer }

// at returns the transfer between the token at position and the one before it.
func (t transfers) at(l lattice, position int) *transfer {
	if l.insideWord(position) {
		return t.inside
	}
	return t.between
}

func newPosterior(c *CRF, temperature float64) *posterior {
	both := func(backward bool) transfers {
		return transfers{newTransfer(c, temperature, false, backward), newTransfer(c, temperature, true, backward)}
	}
	return &posterior{c, temperature, both(false), both(true)}
}

func (p *posterior) tempered(score float32) float64 { return float64(score) / p.temperature }

// weigh returns two parts of the log of each span's probability: the score of all paths that end with the span, and
// that of all their ways onward less that of all whole paths. openers has each span's first tag.
//
// It keeps one row of forward and of backward scores, and notes what each span needs as it passes. It takes alpha as
// far as meeting, which no span may start after, and the backward sweep to the first span.
func (p *posterior) weigh(
	ctx context.Context, l lattice, spans []Span, openers []int, alpha *sweep, meeting int,
) (upTo, onward []float64, err error) {
	var beta []float64
	together(l.length > 128,
		func() { upTo = p.upTo(ctx, l, spans, openers, alpha, meeting) },
		func() { onward, beta = p.onward(ctx, l, spans, openers, meeting) })
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	if len(spans) > 0 {
		total := alpha.meet(beta)
		for at := range onward {
			onward[at] -= total
		}
	}
	return upTo, onward, nil
}

func (p *posterior) upTo(ctx context.Context, l lattice, spans []Span, openers []int, alpha *sweep, meeting int) []float64 {
	logs := make([]float64, 0, len(spans))
	for position := 0; position <= meeting && !ended(ctx, position); position++ {
		if position > 0 {
			alpha.step(p.forward.at(l, position))
		}
		alpha.emit(l.row(position))
		if next := len(logs); next < len(spans) && spans[next].First == position {
			logs = append(logs, alpha.score(openers[next])+p.interior(l, spans[next], openers[next]))
		}
	}
	return logs
}

// interior returns a span's score after its first token.
func (p *posterior) interior(l lattice, span Span, tag int) (score float64) {
	inside := insideOf(tag)
	for position := span.First + 1; position < span.Stop; position++ {
		score += p.tempered(scoreFrom(p.crf.between[inside], tag)) + p.tempered(l.row(position)[inside])
		tag = inside
	}
	return score
}

// onward leaves out the paths that prolong a span. It also returns the backward scores at meeting.
func (p *posterior) onward(ctx context.Context, l lattice, spans []Span, openers []int, meeting int) (logs, met []float64) {
	if len(spans) == 0 {
		return nil, nil
	}
	lastTag := func(at int) int {
		if spans[at].Stop-spans[at].First == 1 {
			return openers[at]
		}
		return insideOf(openers[at])
	}
	logs = make([]float64, len(spans))
	beta, next := newSweep(p.crf.end, p.temperature), len(spans)-1
	if spans[next].Stop == l.length {
		logs[next] = beta.score(lastTag(next))
		next--
	}
	for position := l.length - 1; (next >= 0 || position >= meeting) && !ended(ctx, position); position-- {
		if position == meeting {
			met = beta.scores()
		}
		back := p.backward.at(l, position)
		beta.emit(l.row(position))
		if next >= 0 && spans[next].Stop == position {
			logs[next] = beta.sumOver(back.links[lastTag(next)], insideOf(openers[next]))
			next--
		}
		beta.step(back)
	}
	return logs, met
}

func ended(ctx context.Context, position int) bool {
	return position%blockLength == 0 && ctx.Err() != nil
}
