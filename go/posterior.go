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
	ctx, p, alpha := context.Background(), newPosterior(c, temperature), newSweep(c.start, temperature)
	logs, meeting := p.interiors(l, spans, openers), spans[len(spans)-1].First
	if err := p.addLeadIns(ctx, l, spans, openers, logs, alpha, meeting); err != nil {
		return nil, err
	}
	return logs, p.finish(ctx, l, spans, openers, logs, alpha, meeting)
}

// posterior is a CRF prepared for forward-backward at one temperature.
//
// It keeps one row of forward and of backward scores, and adds what each span needs to its entry in logs as it passes.
// openers holds each span's first tag: its B tag, or either if it began in an earlier piece.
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

// interiors returns each span's score after its first token.
func (p *posterior) interiors(l lattice, spans []Span, openers []int) []float64 {
	logs := make([]float64, len(spans))
	for at, span := range spans {
		tag, inside := openers[at], insideOf(openers[at])
		for position := span.First + 1; position < span.Stop; position++ {
			logs[at] += p.tempered(scoreFrom(p.crf.between[inside], tag)) + p.tempered(l.row(position)[inside])
			tag = inside
		}
	}
	return logs
}

// addLeadIns adds the score of all paths up to each span's first tag. It takes alpha as far as meeting, which no span
// may start after.
func (p *posterior) addLeadIns(
	ctx context.Context, l lattice, spans []Span, openers []int, logs []float64, alpha *sweep, meeting int,
) error {
	for position, next := 0, 0; position <= meeting; position++ {
		if position%blockLength == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if position > 0 {
			alpha.step(p.forward.at(l, position))
		}
		alpha.emit(l.row(position))
		if next < len(spans) && spans[next].First == position {
			logs[next] += alpha.score(openers[next])
			next++
		}
	}
	return nil
}

// finish adds the score of all paths onward from each span's last tag that do not prolong the span, and turns logs
// into probabilities. It takes the score of all whole paths where it meets alpha.
func (p *posterior) finish(
	ctx context.Context, l lattice, spans []Span, openers []int, logs []float64, alpha *sweep, meeting int,
) error {
	if len(spans) == 0 {
		return nil
	}
	lastTag := func(at int) int {
		if spans[at].Stop-spans[at].First == 1 {
			return openers[at]
		}
		return insideOf(openers[at])
	}
	beta, next, total := newSweep(p.crf.end, p.temperature), len(spans)-1, 0.0
	if spans[next].Stop == l.length {
		logs[next] += beta.score(lastTag(next))
		next--
	}
	for position := l.length - 1; next >= 0 || position >= meeting; position-- {
		if position%blockLength == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if position == meeting {
			total = alpha.meet(beta)
		}
		back := p.backward.at(l, position)
		beta.emit(l.row(position))
		if next >= 0 && spans[next].Stop == position {
			logs[next] += beta.sumOver(back.links[lastTag(next)], insideOf(openers[next]))
			next--
		}
		beta.step(back)
	}
	for at := range spans {
		logs[at] = math.Exp(min(0, logs[at]-total))
	}
	return nil
}
