// Package masking turns entities into placeholders, and placeholders back into values.
package masking

import (
	"bytes"
	"context"
	"slices"

	"github.com/piicrf/piicrf/go/internal/policy"
)

// literalLabel is the label of text that reads like a placeholder already in use.
const literalLabel = "LITERAL"

// Entity is a piece of personal data in a text.
type Entity = policy.Entity

// Config sets up a Conversation.
type Config struct {
	// Detect finds a text's entities.
	Detect func(ctx context.Context, text string) ([]Entity, error)
	// Selection says whether values are carried to other places, and where they are allowed.
	Selection policy.Selection
	Key       []byte
	Cache     *Cache
	Scope     Scope
}

// Conversation masks the turns of a chat, in order, under one numbering. A value found in one turn is masked in
// all later ones, and a turn's masked form depends only on the turns up to it. A server needs no state between
// requests: it masks each request's whole history in a new Conversation, and a [Cache] makes that cheap.
//
// A Conversation is for one goroutine at a time.
type Conversation struct {
	config   Config
	redactor *redactor
	known    *knownValues // nil if repeats are off
}

// NewConversation starts a conversation.
func NewConversation(config Config) *Conversation {
	c := &Conversation{config: config, redactor: newRedactor()}
	c.redactor.key = bytes.Clone(config.Key)
	if config.Selection.Repeats {
		c.known = newKnownValues(config.Selection)
	}
	return c
}

// Mapping gives the value of each placeholder so far, for a [Restorer]. It grows with later turns, and must not
// be changed. An entry without brackets, such as EMAIL_1, marks a word that the conversation uses as its own.
func (c *Conversation) Mapping() map[string]string { return c.redactor.mapping }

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
	spans := slices.Clone(found)
	if c.known != nil {
		spans = c.known.spread(texts, found, answer)
	}
	for at, text := range texts {
		spans[at] = merge(text, slices.Concat(spans[at], c.redactor.reserveLiterals(text)))
		position := 0
		for _, span := range spans[at] {
			c.redactor.reserveWords(text[position:span.Start])
			position = span.End
		}
		c.redactor.reserveWords(text[position:])
	}
	redactions := make([]Redaction, len(texts))
	for at, text := range texts {
		redactions[at] = c.redactor.redact(text, spans[at])
		if c.known != nil {
			c.known.add(spans[at])
		}
	}
	return redactions
}

// merge sorts entities and makes overlapping ones into one.
func merge(text string, entities []Entity) []Entity {
	merged := policy.Merge(entities, func(e *Entity) (int, *int) { return e.Start, &e.End })
	for at, entity := range merged {
		merged[at].Text = text[entity.Start:entity.End]
	}
	return merged
}
