package tagger

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/piicrf/piicrf/go/internal/crf"
	"github.com/piicrf/piicrf/go/internal/tokenizer"
)

// emitter runs the model on a text's windows as they are asked for.
func (t *Tagger) emitter(ctx context.Context, tokens []tokenizer.Token) crf.Emitter {
	tags, shape := t.tags, t.bundle.Manifest.Window
	waiting := tokenizer.Windows(len(tokens), *shape.Size, *shape.Overlap, shape.Paragraphs.Cuts(tokens)...)
	return func(buffer []float32, count int) ([]float32, error) {
		due := 0
		for due < len(waiting) && waiting[due].KeepStart < count {
			due++
		}
		if due == 0 {
			return buffer, nil
		}
		batch, first := waiting[:due], waiting[0].KeepStart
		waiting = waiting[due:]
		size := (batch[due-1].KeepEnd - first) * tags
		buffer = slices.Grow(buffer, size)[:len(buffer)+size]
		added := buffer[len(buffer)-size:]
		return buffer, t.inParallel(batch, func(w tokenizer.Window) error {
			return t.run(ctx, tokens, w, added[(w.KeepStart-first)*tags:])
		})
	}
}

// inParallel keeps a text to its share of the workers, which it looks at again before each window. So a text that is
// alone takes them all, and gives one up as soon as another text arrives. It returns when no window is running.
func (t *Tagger) inParallel(batch []tokenizer.Window, run func(tokenizer.Window) error) (err error) {
	done, running := make(chan error), 0
	for at, w := range batch {
		for running > 0 && running >= t.share() {
			err = cmp.Or(err, <-done)
			running--
		}
		if err != nil {
			break
		}
		if running == 0 && (t.workers == 1 || at == len(batch)-1) {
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
func (t *Tagger) share() int { return 1 + (t.workers-1)/max(int(t.texts.Load()), 1) }

// run gives the model one window, alone and unpadded. INT8 scales by the whole input, so company would change its result.
func (t *Tagger) run(ctx context.Context, tokens []tokenizer.Token, w tokenizer.Window, kept []float32) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	tags, special := t.tags, t.bundle.Manifest.SpecialTokens
	ids := append(make([]int64, 0, w.End-w.Start+2), *special.CLS)
	for _, token := range tokens[w.Start:w.End] {
		ids = append(ids, int64(token.ID))
	}
	ids = append(ids, *special.SEP)
	emissions, err := t.model.Emissions(ctx, ids)
	if err != nil {
		return err
	}
	if len(emissions) != len(ids)*tags {
		return fmt.Errorf("the model's output does not fit its %d tags; quantize it again", tags)
	}
	shift := 1 - w.Start
	copy(kept, emissions[(w.KeepStart+shift)*tags:(w.KeepEnd+shift)*tags])
	return nil
}
