package crf

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/piicrf/piicrf/go/internal/parallel"
)

// The range of temperatures.
const MinTemperature, MaxTemperature = 0.01, 100

// Confidences returns, for each of the sorted and disjoint spans, the probability that its tokens are exactly
// one span of its label. Every score is first divided by temperature; 1 leaves the CRF as it is.
func (c *CRF) Confidences(emissions []float32, continues []bool, spans []Span, temperature float64) ([]float64, error) {
	l, err := c.newLattice(emissions, continues)
	if err != nil {
		return nil, err
	}
	if !(temperature >= MinTemperature && temperature <= MaxTemperature) {
		return nil, fmt.Errorf("the temperature must be from %v to %v", MinTemperature, MaxTemperature)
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
	d, alpha := NewDecoder(c, temperature), newSweep(c.start, temperature)
	logs, rests, err := d.weigh(context.Background(), l, spans, openers, alpha, spans[len(spans)-1].First)
	for at := range logs {
		logs[at] = probability(logs[at] + rests[at])
	}
	return logs, err
}

func probability(log float64) float64 { return math.Exp(min(0, log)) }

// Decoder is a CRF prepared for Viterbi and forward-backward at one temperature.
type Decoder struct {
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

// NewDecoder takes a temperature that has been checked.
func NewDecoder(c *CRF, temperature float64) *Decoder {
	both := func(backward bool) transfers {
		return transfers{newTransfer(c, temperature, false, backward), newTransfer(c, temperature, true, backward)}
	}
	return &Decoder{c, temperature, both(false), both(true)}
}

func (d *Decoder) tempered(score float32) float64 { return float64(score) / d.temperature }

// weigh returns two parts of the log of each span's probability: the score of all paths that end with the span, and
// that of all their ways onward less that of all whole paths. openers has each span's first tag.
//
// It keeps one row of forward and of backward scores, and notes what each span needs as it passes. It takes alpha as
// far as meeting, which no span may start after, and the backward sweep to the first span.
func (d *Decoder) weigh(
	ctx context.Context, l lattice, spans []Span, openers []int, alpha *sweep, meeting int,
) (upTo, onward []float64, err error) {
	var beta []float64
	parallel.Both(l.length > 128,
		func() { upTo = d.upTo(ctx, l, spans, openers, alpha, meeting) },
		func() { onward, beta = d.onward(ctx, l, spans, openers, meeting) })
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

func (d *Decoder) upTo(ctx context.Context, l lattice, spans []Span, openers []int, alpha *sweep, meeting int) []float64 {
	logs := make([]float64, 0, len(spans))
	for position := 0; position <= meeting && !ended(ctx, position); position++ {
		if position > 0 {
			alpha.step(d.forward.at(l, position))
		}
		alpha.emit(l.row(position))
		if next := len(logs); next < len(spans) && spans[next].First == position {
			logs = append(logs, alpha.score(openers[next])+d.interior(l, spans[next], openers[next]))
		}
	}
	return logs
}

// interior returns a span's score after its first token.
func (d *Decoder) interior(l lattice, span Span, tag int) (score float64) {
	inside := insideOf(tag)
	for position := span.First + 1; position < span.Stop; position++ {
		score += d.tempered(scoreFrom(d.crf.between[inside], tag)) + d.tempered(l.row(position)[inside])
		tag = inside
	}
	return score
}

// onward leaves out the paths that prolong a span. It also returns the backward scores at meeting.
func (d *Decoder) onward(ctx context.Context, l lattice, spans []Span, openers []int, meeting int) (logs, met []float64) {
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
	beta, next := newSweep(d.crf.end, d.temperature), len(spans)-1
	if spans[next].Stop == l.length {
		logs[next] = beta.score(lastTag(next))
		next--
	}
	for position := l.length - 1; (next >= 0 || position >= meeting) && !ended(ctx, position); position-- {
		if position == meeting {
			met = beta.scores()
		}
		back := d.backward.at(l, position)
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
