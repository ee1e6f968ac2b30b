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
	return newPosterior(c, temperature).confidences(context.Background(), l, spans)
}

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

// confidences keeps one row of forward and of backward scores, and notes what each span needs as it passes.
// The forward sweep ends at the last span and the backward one at the first, so a lone span costs one pass.
func (p *posterior) confidences(ctx context.Context, l lattice, spans []Span) ([]float64, error) {
	if len(spans) == 0 {
		return nil, nil
	}
	logs, begins, err := p.interiors(l, spans)
	if err != nil {
		return nil, err
	}
	alpha, err := p.addLeadIns(ctx, l, spans, begins, logs)
	if err != nil {
		return nil, err
	}
	total, err := p.addLeadOuts(ctx, l, spans, begins, logs, alpha)
	if err != nil {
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

// addLeadIns adds the score of all paths up to each span's B tag, and returns the sweep at the last span's.
func (p *posterior) addLeadIns(ctx context.Context, l lattice, spans []Span, begins []int, logs []float64) (*sweep, error) {
	alpha := newSweep(p.crf.start, p.temperature)
	for position, next := 0, 0; next < len(spans); position++ {
		if position%blockLength == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if position > 0 {
			alpha.step(p.forward.at(l, position))
		}
		alpha.emit(l.row(position))
		if spans[next].First == position {
			logs[next] += alpha.score(begins[next])
			next++
		}
	}
	return alpha, nil
}

// addLeadOuts adds the score of all paths onward from each span's last tag that do not prolong the span.
// It returns the score of all whole paths, which it takes where it meets alpha.
func (p *posterior) addLeadOuts(
	ctx context.Context, l lattice, spans []Span, begins []int, logs []float64, alpha *sweep,
) (total float64, err error) {
	beta := newSweep(p.crf.end, p.temperature)
	lastTag := func(at int) int { return begins[at] + min(spans[at].Stop-spans[at].First-1, 1) }
	next := len(spans) - 1
	meeting := spans[next].First
	if spans[next].Stop == l.length {
		logs[next] += beta.score(lastTag(next))
		next--
	}
	for position := l.length - 1; next >= 0 || position >= meeting; position-- {
		if position%blockLength == 0 && ctx.Err() != nil {
			return 0, ctx.Err()
		}
		if position == meeting {
			total = alpha.meet(beta)
		}
		back := p.backward.at(l, position)
		beta.emit(l.row(position))
		if next >= 0 && spans[next].Stop == position {
			logs[next] += beta.sumOver(back.links[lastTag(next)], begins[next]+1)
			next--
		}
		beta.step(back)
	}
	return total, nil
}
