// Package chat masks the requests of chat APIs, and restores their answers, whole or streamed.
//
// It edits JSON in place, so that unknown fields, the order of keys and the spelling of numbers survive.
// No error quotes a request.
//
//	request, err := chat.Parse(chat.Completions, body, chat.Options{})
//	masked, err := request.Mask(ctx, func() (*piicrf.Conversation, error) {
//		return detector.NewConversation(piicrf.ConversationConfig{})
//	})
//	// Send masked.Body, then:
//	answer = masked.Restore(answer)
package chat

import (
	"context"
	"errors"
	"fmt"
	"strings"

	piicrf "github.com/piicrf/piicrf/go"
)

// API is a format of requests and answers.
type API int

// The formats that the package knows.
const (
	Completions API = iota // OpenAI Chat Completions
	Responses              // OpenAI Responses
	Embeddings             // OpenAI embeddings
	Messages               // Anthropic Messages, and its count of tokens
)

// ErrRefused is wrapped by every error of Parse: the request cannot be masked, and must not be sent.
var ErrRefused = errors.New("the request cannot be masked")

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRefused, fmt.Sprintf(format, args...))
}

// Options let requests through that Parse would refuse.
type Options struct {
	// PassFiles lets images, audio and files through, unread.
	PassFiles bool
	// Keyed says that placeholders come from a key, so that those in a compacted history keep their meaning.
	Keyed bool
}

// Request is a request whose texts have been located.
type Request struct {
	// Stream says whether the request asks for a streamed answer.
	Stream bool
	api    API
	body   string
	turns  []*turn
}

// turn is the passages that are masked together.
type turn struct {
	passages []*passage
	answer   bool // the language model wrote it
	alone    bool // it starts a conversation of its own
}

// Masked is a request that is ready to be sent, and the way back for its answer.
type Masked struct {
	Body []byte
	// Redactions has one entry for each text of the request. It holds personal data.
	Redactions []piicrf.Redaction
	api        API
	restorer   *piicrf.Restorer // nil if there is nothing to restore
}

// NewBytes returns how much of the request's text is not in the conversation's cache.
func (r *Request) NewBytes(conversation *piicrf.Conversation) (bytes int) {
	for _, turn := range r.turns {
		for _, passage := range turn.passages {
			if !conversation.Cached(passage.view) {
				bytes += len(passage.view)
			}
		}
	}
	return bytes
}

// Mask replaces the request's personal data. It calls start for a new conversation: once, or for each input of an
// embedding, whose vector must not depend on its neighbours.
func (r *Request) Mask(ctx context.Context, start func() (*piicrf.Conversation, error)) (*Masked, error) {
	masked := &Masked{api: r.api}
	var conversation *piicrf.Conversation
	var edits []edit
	for _, turn := range r.turns {
		var err error
		if conversation == nil || turn.alone {
			if conversation, err = start(); err != nil {
				return nil, err
			}
		}
		turnEdits, redactions, err := turn.mask(ctx, conversation)
		if err != nil {
			return nil, err
		}
		edits, masked.Redactions = append(edits, turnEdits...), append(masked.Redactions, redactions...)
	}
	masked.Body = apply(r.body, edits)
	if conversation != nil && len(conversation.Mapping()) > 0 && r.api != Embeddings {
		masked.restorer = piicrf.NewRestorer(conversation.Mapping())
	}
	return masked, nil
}

// mask returns the turn's edits to the request's body.
func (t *turn) mask(ctx context.Context, conversation *piicrf.Conversation) ([]edit, []piicrf.Redaction, error) {
	var texts []string
	var found [][]piicrf.Entity
	chosen := make([][]leaf, len(t.passages))
	for at, passage := range t.passages {
		entities, err := conversation.Detect(ctx, passage.view)
		if err != nil {
			return nil, nil, err
		}
		for leaf, within := range passage.share(entities) {
			chosen[at], texts, found = append(chosen[at], leaf), append(texts, passage.text(leaf)), append(found, within)
		}
	}
	redactions := conversation.Replace(texts, found, t.answer)
	var edits []edit
	next := redactions
	for at, passage := range t.passages {
		var inPassage []edit
		for _, leaf := range chosen[at] {
			inPassage = append(inPassage, passage.edits(leaf, next[0])...)
			next = next[1:]
		}
		edits = append(edits, passage.lift(inPassage)...)
	}
	return edits, redactions, nil
}

// placeholders returns the edits that turn a text into its redaction.
func placeholders(redaction piicrf.Redaction) []edit {
	edits := make([]edit, len(redaction.Entities))
	rest, position := redaction.Text, 0
	for at, entity := range redaction.Entities {
		rest = rest[entity.Start-position:]
		length := strings.IndexByte(rest, ']') + 1 + strings.IndexByte(rest, '[') // a JSON number's has quotes around it
		edits[at] = edit{entity.Start, entity.End, rest[:length]}
		rest, position = rest[length:], entity.End
	}
	return edits
}
