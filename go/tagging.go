package piicrf

import (
	"context"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/piicrf/piicrf/go/internal/rules"
	"github.com/piicrf/piicrf/go/internal/view"
	"github.com/piicrf/piicrf/go/internal/wordpiece"
)

// scored is a text after the model has run.
type scored struct {
	text      string
	view      view.View
	tokens    []wordpiece.Token // of the view
	emissions []float32         // (tokens, tags)
}

// window says that tokens [start, end) go through the model together, and that [keepStart, keepEnd) take their
// emissions from it.
type window struct{ start, end, keepStart, keepEnd int }

// windows keeps each token once: neighbours divide their overlap at its midpoint. size counts [CLS] and [SEP].
func windows(tokenCount, size, overlap int) []window {
	var all []window
	for start, kept := 0, 0; kept < tokenCount; {
		end := min(start+size-2, tokenCount)
		keepEnd := end
		if end < tokenCount {
			keepEnd -= overlap / 2
		}
		all = append(all, window{start, end, kept, keepEnd})
		start, kept = end-overlap, keepEnd
	}
	return all
}

// score runs each window alone and unpadded. INT8 scales by the whole input, so company would change its result.
func (b *Bundle) score(ctx context.Context, model Model, text string) (scored, error) {
	readable := view.Readable(text)
	tokens, tags, special := b.tokenize(readable.Text), len(b.crf.tags), b.manifest.SpecialTokens
	merged := make([]float32, 0, len(tokens)*tags)
	for _, w := range windows(len(tokens), *b.manifest.Window.Size, *b.manifest.Window.Overlap) {
		if err := ctx.Err(); err != nil {
			return scored{}, err
		}
		ids := append(make([]int64, 0, w.end-w.start+2), *special.CLS)
		for _, token := range tokens[w.start:w.end] {
			ids = append(ids, int64(token.ID))
		}
		ids = append(ids, *special.SEP)
		emissions, err := model.Emissions(ctx, ids)
		if err != nil {
			return scored{}, err
		}
		if len(emissions) != len(ids)*tags {
			return scored{}, fmt.Errorf("the model's output does not fit its %d tags; quantize it again", tags)
		}
		shift := 1 - w.start
		merged = append(merged, emissions[(w.keepStart+shift)*tags:(w.keepEnd+shift)*tags]...)
	}
	return scored{text, readable, tokens, merged}, nil
}

func (b *Bundle) tokenize(text string) []wordpiece.Token {
	// A model that sees line breaks has also learned from Japanese and Korean as they are written.
	spaced := view.Spaced(text, b.manifest.Version == 1)
	tokens := b.tokenizer.Encode(spaced.Text)
	for at, token := range tokens {
		tokens[at].Start, tokens[at].End = spaced.Original(token.Start, token.End)
	}
	return tokens
}

// decode returns every span on the best path, placed in the view and cut at lines and cells.
// The penalty moves the path, and leaves the confidences as they are.
func (b *Bundle) decode(ctx context.Context, s scored, outsidePenalty float64) ([]rules.Span, error) {
	l, err := b.crf.newLattice(s.emissions, wordFlags(s.view.Text, s.tokens))
	if err != nil {
		return nil, err
	}
	path := make([]int, l.length)
	if _, err := b.crf.viterbi(ctx, l, float32(outsidePenalty), path); err != nil {
		return nil, err
	}
	spans, err := b.crf.Spans(path)
	if err != nil {
		return nil, err
	}
	confidences, err := b.posterior.confidences(ctx, l, spans)
	if err != nil {
		return nil, err
	}
	var mentions []rules.Span
	for at, span := range spans {
		if start, end := s.byteRange(span); start < end {
			mention := rules.Span{Start: start, End: end, Label: span.Label, Confidence: confidences[at]}
			if threshold, tags := b.manifest.PublicThreshold, len(b.crf.tags); threshold != nil {
				// Adding one number to all of a token's emissions changes no path, so their mean is free to carry this.
				mention.Signal, mention.Publicness = true, mean(s.emissions[span.First*tags:span.Stop*tags])-*threshold
			}
			mentions = append(mentions, mention)
		}
	}
	return rules.Cut(s.view.Text, mentions), nil
}

func mean(scores []float32) (sum float64) {
	for _, score := range scores {
		sum += float64(score)
	}
	return sum / float64(len(scores))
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
func (s scored) byteRange(span Span) (start, end int) {
	start, end = s.tokens[span.First].Start, s.tokens[span.Stop-1].End
	limit := len(s.view.Text)
	if span.Stop < len(s.tokens) {
		limit = s.tokens[span.Stop].Start
	}
	for end < limit {
		r, width := utf8.DecodeRuneInString(s.view.Text[end:])
		if !unicode.Is(unicode.Mn, r) {
			break
		}
		end += width
	}
	value := strings.TrimLeftFunc(s.view.Text[start:end], isSpace)
	start = end - len(value)
	return start, start + len(strings.TrimRightFunc(value, isSpace))
}

// isSpace is Python's str.isspace, which counts the four ASCII separators too.
func isSpace(r rune) bool { return unicode.IsSpace(r) || '\x1c' <= r && r <= '\x1f' }
