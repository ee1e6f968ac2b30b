package piicrf

import (
	"context"
	"slices"
)

// pieces says how a long text is decoded without holding all its emissions: length tokens at a time, of which the last
// lookAhead are decoded again with the next piece. Python's crf/pieces.py has the same numbers.
//
// The result is that of the whole text, provided that no tag depends on a token more than lookAhead after it.
// In practice the best paths into all tags merge within a few words.
type pieces struct{ length, lookAhead int }

var usualPieces = pieces{16384, 2048}

// finding is a span on the best path.
type finding struct {
	Span
	confidence float64
	mean       float64 // of its tokens' emissions
}

// decode reports the spans in order. The penalty moves the path, and leaves the confidences as they are.
//
// Each later piece opens with the last token that was settled, its anchor. The anchor keeps its tag in Viterbi, and the
// forward sweep goes on from it. A span that holds the anchor is carried over, and finished in a later piece.
func (size pieces) decode(
	ctx context.Context, p *posterior, emit emitter, continues []bool, outsidePenalty float32, report func(finding),
) (err error) {
	crf, tags, alpha := *p.crf, len(p.crf.tags), newSweep(p.crf.start, p.temperature)
	var emissions []float32
	var carried struct {
		first int
		share float64 // the log of its part in all paths to the anchor's tag
		sum   float64 // of its emissions so far
	}
	for base := 0; ; {
		stop := min(base+size.length, len(continues))
		if emissions, err = emit(emissions, stop); err != nil {
			return err
		}
		l, err := crf.newLattice(emissions[:(stop-base)*tags], continues[base:stop])
		if err != nil {
			return err
		}
		path, final := make([]int, l.length), stop == len(continues)
		if _, err := crf.viterbi(ctx, l, outsidePenalty, path); err != nil {
			return err
		}
		if !final {
			path = path[:l.length-size.lookAhead]
		}
		spans, err := crf.Spans(path)
		if err != nil || final && len(spans) == 0 {
			return err
		}
		openers, anchor := make([]int, len(spans)), len(path)-1
		for at, span := range spans {
			openers[at] = path[span.First]
		}
		if final {
			anchor = spans[len(spans)-1].First // the sweeps may meet anywhere, and here a lone span costs one pass
		}
		upTo, onward, err := p.weigh(ctx, l, spans, openers, alpha, anchor)
		if err != nil {
			return err
		}
		for at, span := range spans {
			first, log, total := base+span.First, upTo[at], sum(emissions[span.First*tags:span.Stop*tags])
			if base > 0 && span.First == 0 {
				first, log, total = carried.first, log+carried.share, total+carried.sum
			}
			if end := base + span.Stop; final || span.Stop <= anchor {
				report(finding{Span{first, end, span.Label}, probability(log + onward[at]), total / float64((end-first)*tags)})
			} else {
				carried.first, carried.share, carried.sum = first, log-alpha.score(path[anchor]), total
			}
		}
		if final {
			return nil
		}
		crf.start = slices.Repeat([]float32{impossible}, tags)
		crf.start[path[anchor]] = 0
		base, emissions = base+anchor, slices.Delete(emissions, 0, anchor*tags)
		clear(emissions[:tags]) // the anchor's have been counted
	}
}

func sum(scores []float32) (total float64) {
	for _, score := range scores {
		total += float64(score)
	}
	return total
}
