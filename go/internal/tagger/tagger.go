// Package tagger goes from a readable text to the spans that the model finds in it.
package tagger

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math"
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
	read := view.Spaced(text, b.Manifest.Version == 1).Shortened()
	tokens := b.Tokenizer.Encode(read.Text)
	for at, token := range tokens {
		start, end := read.Original(int(token.Start), int(token.End))
		tokens[at].Start, tokens[at].End = int32(start), int32(end)
	}
	return tokens
}

// Memory keeps what was found in the stretches of earlier texts, by their hashes. It must be safe for concurrent use.
type Memory interface {
	Recall(stretch [sha256.Size]byte) ([]crf.Finding, bool)
	Keep(stretch [sha256.Size]byte, found []crf.Finding)
}

// Spans returns every span on the best path through a readable text. The memory may be nil.
func (t *Tagger) Spans(ctx context.Context, text string, outsidePenalty float64, memory Memory) ([]Span, error) {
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
	tokens, workers := Tokenize(t.bundle, text), &textWorkers{share: t.share}
	emitter := func(s tokenizer.Stretch) crf.Emitter { return t.emitter(ctx, workers, tokens, s) }
	return reading{t.bundle, text, tokens, emitter, outsidePenalty, memory}.spans(ctx, workers)
}

// Decode is Spans with the emissions of all tokens in place of a model.
func Decode(
	ctx context.Context, b *bundle.Bundle, text string, tokens []tokenizer.Token, emissions []float32, outsidePenalty float64,
) ([]Span, error) {
	tags := len(b.CRF.Tags())
	emitter := func(s tokenizer.Stretch) crf.Emitter {
		return func([]float32, int) ([]float32, error) { return emissions[s.Start*tags : s.Stop*tags], nil }
	}
	return reading{b, text, tokens, emitter, outsidePenalty, nil}.spans(ctx, &textWorkers{share: func() int { return 1 }})
}

// reading is one text on its way from tokens to spans.
type reading struct {
	bundle         *bundle.Bundle
	text           string
	tokens         []tokenizer.Token
	emitter        func(tokenizer.Stretch) crf.Emitter
	outsidePenalty float64
	memory         Memory
}

func (r reading) spans(ctx context.Context, workers *textWorkers) (spans []Span, err error) {
	stretches := r.bundle.Manifest.Windowing().Stretches(r.text, r.tokens)
	if len(stretches) == 1 {
		r.memory = nil // the cache has the whole text already
	}
	found := make([][]crf.Finding, len(stretches))
	err = workers.each(len(stretches), func(at int) (err error) {
		found[at], err = r.recallOrDecode(ctx, stretches[at])
		return err
	})
	if err != nil {
		return nil, err
	}
	for at, stretch := range stretches {
		for _, finding := range found[at] {
			if start, end := byteRange(r.text, r.tokens[stretch.Start:], finding.Span); start < end {
				spans = append(spans, Span{start, end, finding.Label, finding.Confidence})
			}
		}
	}
	return spans, nil
}

// recallOrDecode returns findings that count tokens from the stretch's first.
func (r reading) recallOrDecode(ctx context.Context, s tokenizer.Stretch) (found []crf.Finding, err error) {
	var key [sha256.Size]byte
	if r.memory != nil {
		key = r.hash(s)
		if found, ok := r.memory.Recall(key); ok {
			return found, nil
		}
	}
	continues := make([]bool, s.Stop-s.Start)
	for at := range continues {
		continues[at] = r.tokens[s.Start+at].Continues
	}
	report := func(finding crf.Finding) { found = append(found, finding) }
	if err = r.bundle.Decoder.Decode(ctx, r.emitter(s), continues, float32(r.outsidePenalty), report); err == nil && r.memory != nil {
		r.memory.Keep(key, found)
	}
	return found, err
}

// hash covers all that a stretch's findings depend on, so the memory never changes an answer.
func (r reading) hash(s tokenizer.Stretch) [sha256.Size]byte {
	content := make([]byte, 0, 8+5*(s.Stop-s.Start))
	content = binary.LittleEndian.AppendUint64(content, math.Float64bits(r.outsidePenalty))
	for _, token := range r.tokens[s.Start:s.Stop] {
		content = append(binary.LittleEndian.AppendUint32(content, uint32(token.ID)), 0)
		if token.Continues {
			content[len(content)-1] = 1
		}
	}
	return sha256.Sum256(content)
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
