package tagger

import (
	"context"
	"fmt"
	"slices"

	"github.com/piicrf/piicrf/go/internal/crf"
	"github.com/piicrf/piicrf/go/internal/tokenizer"
)

// emitter runs the model on a stretch's windows as they are asked for.
func (t *Tagger) emitter(ctx context.Context, workers *textWorkers, tokens []tokenizer.Token, s tokenizer.Stretch) crf.Emitter {
	tags, waiting := t.tags, t.bundle.Manifest.Windowing().Windows(s)
	return func(buffer []float32, count int) ([]float32, error) {
		due := 0
		for due < len(waiting) && waiting[due].KeepStart < s.Start+count {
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
		return buffer, workers.each(len(batch), func(at int) error {
			return t.run(ctx, tokens, batch[at], added[(batch[at].KeepStart-first)*tags:])
		})
	}
}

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
