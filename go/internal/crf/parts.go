package crf

import (
	"context"
	"slices"
)

// partSize says how a long text is decoded without holding all its emissions: length tokens at a time, of which the last
// lookAhead are decoded again with the next part. Python's crf package has the same numbers.
//
// The result is that of the whole text, provided that no tag depends on a token more than lookAhead after it.
// In practice the best paths into all tags merge within a few words.
type partSize struct{ length, lookAhead int }

var usualParts = partSize{16384, 2048}

// Finding is a span on the best path.
type Finding struct {
	Span
	Confidence float64
}

// Emitter appends a text's next emissions to a buffer, at least until the text's first count tokens have had theirs.
type Emitter func(buffer []float32, count int) ([]float32, error)

// Decode reports the spans in order. The penalty moves the path, and leaves the confidences as they are.
func (d *Decoder) Decode(ctx context.Context, emit Emitter, continues []bool, outsidePenalty float32, report func(Finding)) error {
	return usualParts.decode(ctx, d, emit, continues, outsidePenalty, report)
}

// decode opens each later part with the last token that was settled, its anchor. The anchor keeps its tag in Viterbi, and the
// forward sweep goes on from it. A span that holds the anchor is carried over, and finished in a later part.
func (size partSize) decode(
	ctx context.Context, d *Decoder, emit Emitter, continues []bool, outsidePenalty float32, report func(Finding),
) (err error) {
	crf, tags, alpha := *d.crf, len(d.crf.tags), newSweep(d.crf.start, d.temperature)
	var emissions []float32
	var carried struct {
		first int
		share float64 // the log of its part in all paths to the anchor's tag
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
		upTo, onward, err := d.weigh(ctx, l, spans, openers, alpha, anchor)
		if err != nil {
			return err
		}
		for at, span := range spans {
			first, log := base+span.First, upTo[at]
			if base > 0 && span.First == 0 {
				first, log = carried.first, log+carried.share
			}
			if end := base + span.Stop; final || span.Stop <= anchor {
				report(Finding{Span{first, end, span.Label}, probability(log + onward[at])})
			} else {
				carried.first, carried.share = first, log-alpha.score(path[anchor])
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
