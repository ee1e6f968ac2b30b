// Package chat masks the requests of chat APIs, and restores their answers, whole or streamed.
//
// It edits JSON in place, so that unknown fields, the order of keys and the spelling of numbers survive.
// No error quotes a request.
//
//	request, err := chat.Parse(chat.Completions, body, chat.Options{Keyed: true})
//	masked, err := request.Mask(ctx, func() (*piicrf.Conversation, error) {
//		return detector.NewConversation(piicrf.ConversationConfig{Key: key, Exact: true})
//	})
//	// Send masked.Body, then:
//	answer = masked.Restore(answer)
package chat

import (
	"context"
	"errors"
	"fmt"
	"slices"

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

// Options change how a request is masked. Every field is optional.
type Options struct {
	// PassFiles lets images, audio and files through, unread. Otherwise a short note takes the place of each.
	PassFiles bool
	// Keyed says that placeholders come from a key, so that those in a compacted history keep their meaning.
	Keyed bool
	// Note adds a fixed note to the system prompt, which tells the model what placeholders are.
	Note bool
	// Memory carries values from one request to the next. With it, the provider may keep the history.
	Memory *Memory
	// Headers are texts that travel beside the body. They are masked after it, into Masked.Headers.
	Headers []string
}

// Request is a request whose texts have been located.
type Request struct {
	// Stream says whether the request asks for a streamed answer.
	Stream  bool
	api     API
	body    string
	options Options
	turns   []*turn
	edits   []edit // the notes, which need no detection
	files   int
}

// Masked is a request that is ready to be sent, and the way back for its answer.
type Masked struct {
	Body    []byte
	Headers []string
	// Findings are what was replaced, in order. They hold personal data.
	Findings []Finding
	// TextBytes is how much text was searched, and FilesLeftOut how many files gave way to a note.
	TextBytes, FilesLeftOut int
	// Restored lists each placeholder and place once. It is complete when the answer has been read to its end.
	Restored []Restored
	// Withheld says why an error took the place of the answer, or of its end. It is nil if none did.
	Withheld error
	// Finished says whether a stream came to the end that its API prescribes.
	Finished bool

	api      API
	restorer *piicrf.Restorer // nil if answers hold no text
	guard    *guard
	mapping  map[string]string
	earlier  Recogniser // nil unless later processes are to learn of restored values
}

// Finding is one replaced value. Its offsets refer to the string that it was found in.
type Finding struct {
	piicrf.Entity
	// Name is the placeholder without its brackets.
	Name string
	// Whole is the value as it was found. It is longer than Text where each of its pieces has a placeholder.
	Whole string
}

// Restored says where the answer got a value back.
type Restored struct {
	// Name is the placeholder without its brackets.
	Name string
	// Tool is the tool whose call had it, or empty for the answer's text.
	Tool string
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
	masked := &Masked{api: r.api, FilesLeftOut: r.files, Headers: slices.Clone(r.options.Headers), guard: newGuard()}
	memory, edits := r.options.Memory, slices.Clone(r.edits)
	if r.api == Embeddings {
		memory = nil
	}
	var conversation *piicrf.Conversation
	for _, turn := range r.turns {
		var err error
		if conversation == nil || r.api == Embeddings {
			if conversation, err = start(); err != nil {
				return nil, err
			}
		}
		found, err := turn.detect(ctx, conversation)
		if err != nil {
			return nil, err
		}
		var replaced [][]replacement
		if memory == nil {
			replaced = turn.replace(conversation, found)
		} else if replaced, err = memory.replace(turn, found, start); err != nil {
			return nil, err
		}
		for at, passage := range turn.passages {
			masked.record(passage, replaced[at], turn.answer)
			if passage.header == nil {
				edits = append(edits, passage.edits(replaced[at])...)
			} else {
				masked.Headers[*passage.header] = unquote(string(apply(passage.value.Raw, passage.edits(replaced[at]))))
			}
		}
	}
	masked.Body = apply(r.body, edits)
	if memory != nil {
		masked.earlier = memory.Earlier
		masked.prepareAnswer(memory.recall(masked.guard))
	} else if r.api != Embeddings {
		masked.prepareAnswer(conversation.Mapping())
	}
	return masked, nil
}

// record keeps what the caller and the guard need to know of a passage.
func (m *Masked) record(p *passage, replaced []replacement, answer bool) {
	m.TextBytes += len(p.view)
	for _, r := range replaced {
		m.Findings = append(m.Findings, Finding{r.Entity, r.name(), r.whole})
	}
	if !answer {
		m.guard.learn(p, replaced)
	}
}

func (m *Masked) prepareAnswer(mapping map[string]string) {
	for placeholder := range mapping {
		m.guard.addPlaceholder(placeholder)
	}
	m.mapping, m.restorer = mapping, piicrf.NewRestorer(mapping)
}
