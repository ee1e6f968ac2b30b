package piicrf

import (
	"bytes"
	"context"
	"fmt"
	"slices"
)

// MinKeyLength is the length in bytes of the shortest [ConversationConfig.Key].
const MinKeyLength = 16

// literalLabel is the label of text that reads like a placeholder already in use.
const literalLabel = "LITERAL"

// ConversationConfig sets up a [Conversation]. Every field is optional.
type ConversationConfig struct {
	// Options apply to every turn.
	Options []Option
	// Key is a secret from which placeholders such as [EMAIL_5f0c93ab] are derived, in place of numbers.
	// They stay the same when earlier turns are left out.
	Key []byte
	// Cache spares the model the texts that it has seen before from the same Caller.
	Cache *Cache
	// Caller is whatever tells one user of the Cache from another, such as a credential. Only its hash is kept.
	Caller string
}

// Conversation masks the turns of a chat, in order, under one numbering. A value found in one turn is masked in
// all later ones, and a turn's masked form depends only on the turns up to it. A server needs no state between
// requests: it masks each request's whole history in a new Conversation, and a [Cache] makes that cheap.
//
// A Conversation is for one goroutine at a time.
type Conversation struct {
	detector *Detector
	config   ConversationConfig
	scope    cacheKey
	redactor *redactor
	known    *knownValues // nil if repeats are off
}

// NewConversation starts a conversation. Its error wraps [ErrOption].
func (d *Detector) NewConversation(config ConversationConfig) (*Conversation, error) {
	selection, err := d.newSelection(config.Options)
	if err != nil {
		return nil, err
	}
	if config.Key != nil && len(config.Key) < MinKeyLength {
		return nil, fmt.Errorf("%w: the key for placeholders must have at least %d bytes", ErrOption, MinKeyLength)
	}
	c := newConversation(config.Key, selection)
	c.detector, c.config = d, config
	if config.Cache != nil {
		c.scope = newScope(d, selection, config.Caller)
	}
	return c, nil
}

func newConversation(key []byte, s *selection) *Conversation {
	c := &Conversation{redactor: newRedactor()}
	c.redactor.key = bytes.Clone(key)
	if s.repeats {
		c.known = newKnownValues(s)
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
		return c.detector.Detect(ctx, text, c.config.Options...)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	key := c.scope.of(text)
	if entities, ok := c.config.Cache.get(key, text); ok {
		return entities, nil
	}
	entities, err := c.detector.Detect(ctx, text, c.config.Options...)
	if err == nil {
		c.config.Cache.put(key, entities)
	}
	return entities, err
}

// Cached says whether Detect would answer from the cache at present.
func (c *Conversation) Cached(text string) bool {
	return c.config.Cache != nil && c.config.Cache.has(c.scope.of(text))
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
