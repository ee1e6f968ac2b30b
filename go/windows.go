package piicrf

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/piicrf/piicrf/go/internal/wordpiece"
)

// window says that tokens [start, end) go through the model together, and that [keepStart, keepEnd) take their
// emissions from it.
type window struct{ start, end, keepStart, keepEnd int }

// windows keeps each token once: neighbours divide their overlap at its midpoint. size counts [CLS] and [SEP].
// No window crosses a cut.
func windows(tokenCount, size, overlap int, cuts ...int) []window {
	var all []window
	kept := 0
	for _, stop := range append(cuts, tokenCount) {
		for start := kept; kept < stop; {
			end := min(start+size-2, stop)
			keepEnd := end
			if end < stop {
				keepEnd -= overlap / 2
			}
			all = append(all, window{start, end, kept, keepEnd})
			start, kept = end-overlap, keepEnd
		}
	}
	return all
}

// paragraphs says, in token ids, where a text parts into stretches that the model reads apart. A paragraph that is
// shorter than Shortest, or ends in one of LeadIns, may be the cue for the next one, and stays with it.
type paragraphs struct {
	LineBreak *int  `json:"line_break"`
	LeadIns   []int `json:"lead_ins"`
	Shortest  *int
}

// cuts returns the first token of each stretch but the first.
func (p *paragraphs) cuts(tokens []wordpiece.Token) (cuts []int) {
	if p == nil {
		return nil
	}
	start, end := 0, 0 // of the current paragraph, without the line breaks after it
	for at, token := range tokens {
		if int(token.ID) == *p.LineBreak {
			continue
		}
		if at-end >= 2 {
			if end-start >= *p.Shortest && !slices.Contains(p.LeadIns, int(tokens[end-1].ID)) {
				cuts = append(cuts, at)
			}
			start = at
		}
		end = at + 1
	}
	return cuts
}

// emitter appends a text's next emissions to a buffer, at least until the text's first count tokens have had theirs.
type emitter func(buffer []float32, count int) ([]float32, error)

// emitter runs the model on a text's windows as they are asked for.
func (d *Detector) emitter(ctx context.Context, tokens []wordpiece.Token) emitter {
	tags, shape := len(d.bundle.crf.tags), d.bundle.manifest.Window
	waiting := windows(len(tokens), *shape.Size, *shape.Overlap, shape.Paragraphs.cuts(tokens)...)
	return func(buffer []float32, count int) ([]float32, error) {
		due := 0
		for due < len(waiting) && waiting[due].keepStart < count {
			due++
		}
		if due == 0 {
			return buffer, nil
		}
		batch, first := waiting[:due], waiting[0].keepStart
		waiting = waiting[due:]
		size := (batch[due-1].keepEnd - first) * tags
		buffer = slices.Grow(buffer, size)[:len(buffer)+size]
		added := buffer[len(buffer)-size:]
		return buffer, d.inParallel(batch, func(w window) error {
			return d.run(ctx, tokens, w, added[(w.keepStart-first)*tags:])
		})
	}
}

// inParallel keeps a text to its share of the workers, which it looks at again before each window. So a text that is
// alone takes them all, and gives one up as soon as another text arrives. It returns when no window is running.
func (d *Detector) inParallel(batch []window, run func(window) error) (err error) {
	done, running := make(chan error), 0
	for at, w := range batch {
		for running > 0 && running >= d.share() {
			err = cmp.Or(err, <-done)
			running--
		}
		if err != nil {
			break
		}
		if running == 0 && (d.workers == 1 || at == len(batch)-1) {
			err = run(w)
			continue
		}
		running++
		go func() { done <- run(w) }()
	}
	for range running {
		err = cmp.Or(err, <-done)
	}
	return err
}

// share rounds up, so that no worker is left idle.
func (d *Detector) share() int { return 1 + (d.workers-1)/max(int(d.texts.Load()), 1) }

// run gives the model one window, alone and unpadded. INT8 scales by the whole input, so company would change its result.
func (d *Detector) run(ctx context.Context, tokens []wordpiece.Token, w window, kept []float32) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	tags, special := len(d.bundle.crf.tags), d.bundle.manifest.SpecialTokens
	ids := append(make([]int64, 0, w.end-w.start+2), *special.CLS)
	for _, token := range tokens[w.start:w.end] {
		ids = append(ids, int64(token.ID))
	}
	ids = append(ids, *special.SEP)
	emissions, err := d.model.Emissions(ctx, ids)
	if err != nil {
		return err
	}
	if len(emissions) != len(ids)*tags {
		return fmt.Errorf("the model's output does not fit its %d tags; quantize it again", tags)
	}
	shift := 1 - w.start
	copy(kept, emissions[(w.keepStart+shift)*tags:(w.keepEnd+shift)*tags])
	return nil
}
