package piicrf

import (
	"context"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/piicrf/piicrf/go/internal/rules"
	"github.com/piicrf/piicrf/go/internal/view"
	"github.com/piicrf/piicrf/go/internal/wordpiece"
)

func (b *Bundle) tokenize(text string) []wordpiece.Token {
	// A model that sees line breaks has also learned from Japanese and Korean as they are written.
	spaced := view.Spaced(text, b.manifest.Version == 1)
	tokens := b.tokenizer.Encode(spaced.Text)
	for at, token := range tokens {
		start, end := spaced.Original(int(token.Start), int(token.End))
		tokens[at].Start, tokens[at].End = int32(start), int32(end)
	}
	return tokens
}

// mentions returns every span on the best path through a readable text, cut at lines and cells.
func (d *Detector) mentions(ctx context.Context, text string, outsidePenalty float64) ([]rules.Span, error) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if d.model == nil {
		return nil, ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	d.texts.Add(1)
	defer d.texts.Add(-1)
	tokens := d.bundle.tokenize(text)
	return d.bundle.decode(ctx, text, tokens, d.emitter(ctx, tokens), outsidePenalty)
}

func (b *Bundle) decode(
	ctx context.Context, text string, tokens []wordpiece.Token, emit emitter, outsidePenalty float64,
) (mentions []rules.Span, err error) {
	report := func(found finding) {
		if start, end := byteRange(text, tokens, found.Span); start < end {
			mention := rules.Span{Start: start, End: end, Label: found.Label, Confidence: found.confidence}
			if threshold := b.manifest.PublicThreshold; threshold != nil {
				// Adding one number to all of a token's emissions changes no path, so their mean is free to carry this.
				mention.Signal, mention.Publicness = true, found.mean-*threshold
			}
			mentions = append(mentions, mention)
		}
	}
	if err := usualPieces.decode(ctx, b.posterior, emit, wordFlags(text, tokens), float32(outsidePenalty), report); err != nil {
		return nil, err
	}
	return rules.Cut(text, mentions), nil
}

// wordFlags says which tokens continue a word. So do the parts of a very long run of ASCII letters and digits,
// which the tokenizer treats as words.
func wordFlags(text string, tokens []wordpiece.Token) []bool {
	continues := make([]bool, len(tokens))
	for at := 1; at < len(tokens); at++ {
		start := tokens[at].Start
		continues[at] = tokens[at].Continues ||
			(tokens[at-1].End == start && isAlphanumeric(text[start-1]) && isAlphanumeric(text[start]))
	}
	return continues
}

func isAlphanumeric(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}

// byteRange returns a span's place in the text: with its trailing accents, without white space at the ends.
func byteRange(text string, tokens []wordpiece.Token, span Span) (start, end int) {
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
