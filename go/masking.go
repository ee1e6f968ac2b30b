package piicrf

import (
	"context"
	"fmt"

	"github.com/piicrf/piicrf/go/internal/masking"
)

// MinKeyLength is the length in bytes of the shortest [ConversationConfig.Key].
const MinKeyLength = 16

type (
	// Conversation masks the turns of a chat under one numbering, with Redact and RedactAnswer.
	Conversation = masking.Conversation
	// Redaction is a masked Text, with the Mapping that restores it and the Entities that were replaced.
	Redaction = masking.Redaction
	// Restorer puts a mapping's values back into a language model's answers, whole or as they stream.
	Restorer = masking.Restorer
	// Stream restores one text piece by piece, with Next and Flush.
	Stream = masking.Stream
	// Cache remembers where the entities of a text were, so that a [Conversation] runs the model only on new texts.
	Cache = masking.Cache
	// CacheStats counts the texts that a [Cache] knew and did not know, and gives its present size.
	CacheStats = masking.CacheStats
)

// ConversationConfig sets up a [Conversation]. Every field is optional.
type ConversationConfig struct {
	// Options apply to every turn, in place of the detector's own.
	Options []Option
	// Key is a secret from which placeholders such as [EMAIL_5f0c93ab] are derived, in place of numbers.
	// They stay the same when earlier turns are left out.
	Key []byte
	// Exact is for a model that copies text into code or files. No placeholder then hides a character that may need
	// escaping, and a JSON number's placeholder gets no quotes, so what the model copies comes back byte for byte.
	Exact bool
	// Cache spares the model the texts that it has seen before from the same Caller.
	Cache *Cache
	// Caller is whatever tells one user of the Cache from another, such as a credential. Only its hash is kept.
	Caller string
}

// NewConversation starts a conversation. Its error wraps [ErrOption].
func (d *Detector) NewConversation(config ConversationConfig) (*Conversation, error) {
	s, err := d.newSelection(config.Options)
	if err != nil {
		return nil, err
	}
	if config.Key != nil && len(config.Key) < MinKeyLength {
		return nil, fmt.Errorf("%w: the key for placeholders must have at least %d bytes", ErrOption, MinKeyLength)
	}
	scope := masking.NewScope(d, s.outsidePenalty, s.Selection, config.Caller)
	return masking.NewConversation(masking.Config{
		Detect: func(ctx context.Context, text string) ([]Entity, error) {
			return d.detect(ctx, text, s, config.Cache.Stretches(scope))
		},
		Selection: s.Selection,
		Key:       config.Key,
		Exact:     config.Exact,
		Cache:     config.Cache,
		Scope:     scope,
	}), nil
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

// RedactAll redacts texts that belong together. They share one numbering and one Mapping, and a value found in
// one is masked in all. A later text can therefore change an earlier one, which it cannot in a [Conversation].
func (d *Detector) RedactAll(ctx context.Context, texts []string, options ...Option) ([]Redaction, error) {
	conversation, err := d.NewConversation(ConversationConfig{Options: options})
	if err != nil {
		return nil, err
	}
	return conversation.Redact(ctx, texts...)
}

// Restore puts the values back, in a redacted text or in an answer to it. For many texts, make one [Restorer].
func Restore(text string, mapping map[string]string) string {
	return NewRestorer(mapping).Restore(text)
}

// NewRestorer takes the mapping of a [Conversation] or a [Redaction], as it is now.
func NewRestorer(mapping map[string]string) *Restorer { return masking.NewRestorer(mapping) }

// NewCache returns a cache that stays within maxBytes, by forgetting what was used longest ago.
func NewCache(maxBytes int) *Cache { return masking.NewCache(maxBytes) }
