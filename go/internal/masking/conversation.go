// Package masking turns entities into placeholders, and placeholders back into values.
package masking

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/piicrf/piicrf/go/internal/policy"
	"github.com/piicrf/piicrf/go/internal/text/view"
)

// Redaction is a text with placeholders, such as [EMAIL_1], in place of its personal data.
type Redaction struct {
	Text string
	// Mapping gives the value of each placeholder. It holds personal data, as Entities does.
	Mapping map[string]string
	// Entities are what was replaced, with their offsets in the original text. Placeholders says by what.
	Entities     []Entity
	Placeholders []string
}

// Entity is a piece of personal data in a text.
type Entity = policy.Entity

// Config sets up a Conversation. The root package documents Key, Exact and Cache.
type Config struct {
	// Detect finds a text's entities.
	Detect func(ctx context.Context, text string) ([]Entity, error)
	// Selection says whether values are carried to other places, and where they are allowed.
	Selection policy.Selection
	Key       []byte
	Exact     bool
	Cache     *Cache
	Scope     Scope
}

// Conversation masks the turns of a chat, in order, under one numbering. A value found in one turn is masked in
// all later ones, and a turn's masked form depends only on the turns up to it. A server needs no state between
// requests: it masks each request's whole history in a new Conversation, and a [Cache] makes that cheap.
//
// A Conversation is for one goroutine at a time.
type Conversation struct {
	config       Config
	placeholders *placeholders
	known        *knownValues
}

// NewConversation starts a conversation.
func NewConversation(config Config) *Conversation {
	return &Conversation{config, newPlaceholders(bytes.Clone(config.Key)), newKnownValues(config.Selection, config.Exact)}
}

// Mapping gives the value of each placeholder so far, for a [Restorer]. It grows with later turns, and must not be changed.
func (c *Conversation) Mapping() map[string]string { return c.placeholders.mapping }

// Redact masks the next turn, which may have several texts. After an error the conversation is as it was.
func (c *Conversation) Redact(ctx context.Context, texts ...string) ([]Redaction, error) {
	return c.redact(ctx, texts, false)
}

// RedactAnswer is Redact for a turn that the language model wrote, and whose values were restored. It looks harder
// for the values of earlier turns, and prefers them to new findings, so that the model gets its own words back.
func (c *Conversation) RedactAnswer(ctx context.Context, texts ...string) ([]Redaction, error) {
	return c.redact(ctx, texts, true)
}

func (c *Conversation) redact(ctx context.Context, texts []string, answer bool) (_ []Redaction, err error) {
	found := make([][]Entity, len(texts))
	for at, text := range texts {
		if found[at], err = c.Detect(ctx, text); err != nil {
			return nil, err
		}
	}
	return c.Replace(texts, found, answer), nil
}

// Detect is the first half of Redact: [Detector.Detect] with the conversation's options and cache.
// It adds nothing to the conversation.
func (c *Conversation) Detect(ctx context.Context, text string) ([]Entity, error) {
	if c.config.Cache == nil {
		return c.config.Detect(ctx, text)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	key := c.config.Scope.of(text)
	if entities, ok := c.config.Cache.get(key, text); ok {
		return entities, nil
	}
	entities, err := c.config.Detect(ctx, text)
	if err == nil {
		c.config.Cache.put(key, entities)
	}
	return entities, err
}

// Cached says whether Detect would answer from the cache at present.
func (c *Conversation) Cached(text string) bool {
	return c.config.Cache != nil && c.config.Cache.has(c.config.Scope.of(text))
}

// Replace is the second half of Redact, or of RedactAnswer: it masks the next turn, given each text's entities.
// Use it when the texts were searched as parts of something larger, such as the strings of a JSON document.
func (c *Conversation) Replace(texts []string, found [][]Entity, answer bool) []Redaction {
	clashes := make([][]Entity, len(texts))
	for at, text := range texts {
		if answer {
			c.known.add(c.known.newInAnswer(text, found[at]))
		} else {
			c.known.add(found[at])
		}
		clashes[at] = c.placeholders.reserve(text, answer)
	}
	spans := make([][]Entity, len(texts))
	for at, text := range texts {
		spans[at] = c.known.spread(text, found[at], answer)
		if !c.config.Exact && !slices.Equal(spans[at], found[at]) {
			spans[at] = policy.FitJSON(text, spans[at])
		}
		spans[at] = merge(text, append(spans[at], clashes[at]...))
	}
	redactions := make([]Redaction, len(texts))
	for at, text := range texts {
		c.known.add(spans[at]) // spans that have merged are new values
		redactions[at] = c.write(text, spans[at])
	}
	return redactions
}

func (c *Conversation) write(text string, spans []Entity) Redaction {
	r := Redaction{Text: text, Mapping: c.Mapping()}
	if len(spans) == 0 {
		return r
	}
	if c.config.Exact {
		r.Entities, r.Placeholders = c.inPieces(spans)
	} else {
		r.Entities, r.Placeholders = spans, c.keepingJSON(text, spans)
	}
	var masked strings.Builder
	position := 0
	for at, entity := range r.Entities {
		masked.WriteString(text[position:entity.Start])
		masked.WriteString(r.Placeholders[at])
		position = entity.End
	}
	masked.WriteString(text[position:])
	r.Text = masked.String()
	return r
}

func (c *Conversation) inPieces(spans []Entity) (all []Entity, placeholders []string) {
	for _, span := range spans {
		pieces := piecesOf(span)
		for at, identity := range identitiesOf(pieces) {
			all, placeholders = append(all, pieces[at]), append(placeholders, c.placeholders.of(pieces[at], identity, ""))
		}
	}
	return all, placeholders
}

// keepingJSON puts a number's placeholder in quotes.
func (c *Conversation) keepingJSON(text string, spans []Entity) (placeholders []string) {
	quotes := map[[2]int]string{}
	for _, part := range view.JSONSyntax(text) {
		if part.Quote != "" {
			quotes[[2]int{part.Start, part.End}] = part.Quote
		}
	}
	for _, span := range spans {
		placeholders = append(placeholders, c.placeholders.of(span, span.Text, quotes[[2]int{span.Start, span.End}]))
	}
	return placeholders
}

// merge sorts entities and makes overlapping ones into one.
func merge(text string, entities []Entity) []Entity {
	merged := policy.Merge(entities, func(e *Entity) (int, *int) { return e.Start, &e.End })
	for at, entity := range merged {
		merged[at].Text = text[entity.Start:entity.End]
	}
	return merged
}
