// Package tagger goes from a readable text to the spans that the model finds in it.
package tagger

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/piicrf/piicrf/go/internal/bundle"
	"github.com/piicrf/piicrf/go/internal/crf"
	"github.com/piicrf/piicrf/go/internal/text/view"
	"github.com/piicrf/piicrf/go/internal/tokenizer"
)

// ErrClosed is returned after Close.
var ErrClosed = errors.New("the detector is closed")

// Model runs a bundle's network. The root package documents it.
type Model interface {
	Emissions(ctx context.Context, ids []int64) ([]float32, error)
	Close() error
}

// Span is a stretch of the model's best path, with UTF-8 byte offsets.
type Span struct {
	Start, End int
	Label      string
	Confidence float64
}

// Tagger is safe for use from any number of goroutines.
type Tagger struct {
	bundle  *bundle.Bundle
	tags    int
	mu      sync.RWMutex // read-locked while the model is in use
	model   Model        // nil once closed
	workers int
	texts   atomic.Int32 // those that are using the model
}

// New runs the bundle's self-test. The tagger owns the model, which is closed if there is an error.
func New(ctx context.Context, b *bundle.Bundle, model Model) (*Tagger, error) {
	t := &Tagger{bundle: b, tags: len(b.CRF.Tags()), model: model, workers: 1}
	if parallel, ok := model.(interface{ Workers() int }); ok {
		t.workers = max(parallel.Workers(), 1)
	}
	if err := t.selfTest(ctx); err != nil {
		return nil, errors.Join(err, model.Close())
	}
	return t, nil
}

// Close waits for the calls that are using the model, and frees it. Closing again does nothing.
func (t *Tagger) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.model == nil {
		return nil
	}
	model := t.model
	t.model = nil
	return model.Close()
}

// Tokenize gives the tokens of a readable text.
func Tokenize(b *bundle.Bundle, text string) []tokenizer.Token {
	// A model that sees line breaks has also learned from Japanese and Korean as they are written.
	spaced := view.Spaced(text, b.Manifest.Version == 1)
	tokens := b.Tokenizer.Encode(spaced.Text)
	for at, token := range tokens {
		start, end := spaced.Original(int(token.Start), int(token.End))
		tokens[at].Start, tokens[at].End = int32(start), int32(end)
	}
	return tokens
}

// Spans returns every span on the best path through a readable text.
func (t *Tagger) Spans(ctx context.Context, text string, outsidePenalty float64) ([]Span, error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.model == nil {
		return nil, ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	t.texts.Add(1)
	defer t.texts.Add(-1)
	tokens := Tokenize(t.bundle, text)
	return Decode(ctx, t.bundle, text, tokens, t.emitter(ctx, tokens), outsidePenalty)
}

// Decode is the part of Spans that follows the model.
func Decode(
	ctx context.Context, b *bundle.Bundle, text string, tokens []tokenizer.Token, emit crf.Emitter, outsidePenalty float64,
) (spans []Span, err error) {
	report := func(found crf.Finding) {
		if start, end := byteRange(text, tokens, found.Span); start < end {
			spans = append(spans, Span{start, end, found.Label, found.Confidence})
		}
	}
	if err := b.Decoder.Decode(ctx, emit, tokenizer.WordFlags(text, tokens), float32(outsidePenalty), report); err != nil {
		return nil, err
	}
	return spans, nil
}

// byteRange returns a span's place in the text: with its trailing accents, without white space at the ends.
func byteRange(text string, tokens []tokenizer.Token, span crf.Span) (start, end int) {
	start, end = int(tokens[span.First].Start), int(tokens[span.Stop-1].End)
	limit := len(text)
	if span.Stop < len(tokens) {
		limit = int(tokens[span.Stop].Start)
	}
	for end < limit {
		r, width := utf8.DecodeRuneInString(text[end:])
		if !unicode.Is(unicode.Mn, r) {
			break
		}
		end += width
	}
	value := strings.TrimLeftFunc(text[start:end], isSpace)
	start = end - len(value)
	return start, start + len(strings.TrimRightFunc(value, isSpace))
}

// isSpace is Python's str.isspace, which counts the four ASCII separators too.
func isSpace(r rune) bool { return unicode.IsSpace(r) || '\x1c' <= r && r <= '\x1f' }
