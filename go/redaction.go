package piicrf

import (
	"context"
	"fmt"
	"regexp"
	"strings"
)

// A placeholder has no bracket inside, so none can arise where text meets a placeholder.
var bracketed = regexp.MustCompile(`\[[^\[\]]+\]`)

// Redaction is a text with numbered placeholders, such as [EMAIL_1], in place of its personal data.
type Redaction struct {
	Text string
	// Mapping gives the value of each placeholder. It holds personal data, as Entities does.
	Mapping map[string]string
	// Entities are what was replaced, with their offsets in the original text.
	Entities []Entity
}

// Redact replaces each entity by a placeholder, the same for the same value. [Restore] undoes it exactly:
// a number whose placeholder is already in the text is skipped.
func (d *Detector) Redact(ctx context.Context, text string, options ...Option) (Redaction, error) {
	redactions, err := d.RedactAll(ctx, []string{text}, options...)
	if err != nil {
		return Redaction{}, err
	}
	return redactions[0], nil
}

// RedactAll redacts texts that belong together, such as the messages of a chat. Each is searched alone,
// but they share one numbering and one Mapping.
func (d *Detector) RedactAll(ctx context.Context, texts []string, options ...Option) ([]Redaction, error) {
	redactor := newRedactor(texts...)
	redactions := make([]Redaction, len(texts))
	for at, text := range texts {
		entities, err := d.Detect(ctx, text, options...)
		if err != nil {
			return nil, err
		}
		redactions[at] = redactor.redact(text, entities)
	}
	return redactions, nil
}

// Restore puts the values back, in a redacted text or in an answer to it.
func Restore(text string, mapping map[string]string) string {
	return bracketed.ReplaceAllStringFunc(text, func(placeholder string) string {
		if value, ok := mapping[placeholder]; ok {
			return value
		}
		return placeholder
	})
}

type redactor struct {
	taken                 map[string]bool
	numbers               map[string]int
	placeholders, mapping map[string]string // each the inverse of the other
}

func newRedactor(texts ...string) *redactor {
	var taken []string
	for _, text := range texts {
		taken = append(taken, bracketed.FindAllString(text, -1)...)
	}
	return &redactor{setOf(taken), map[string]int{}, map[string]string{}, map[string]string{}}
}

func (r *redactor) redact(text string, entities []Entity) Redaction {
	var redacted strings.Builder
	position := 0
	for _, entity := range entities {
		for r.placeholders[entity.Text] == "" {
			r.numbers[entity.Label]++
			if placeholder := fmt.Sprintf("[%s_%d]", entity.Label, r.numbers[entity.Label]); !r.taken[placeholder] {
				r.placeholders[entity.Text], r.mapping[placeholder] = placeholder, entity.Text
			}
		}
		redacted.WriteString(text[position:entity.Start])
		redacted.WriteString(r.placeholders[entity.Text])
		position = entity.End
	}
	redacted.WriteString(text[position:])
	return Redaction{redacted.String(), r.mapping, entities}
}
