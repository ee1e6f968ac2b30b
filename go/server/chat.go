package server

import (
	"context"
	"net/http"
	"slices"
	"strings"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/service"
)

const (
	maxPlaceholderBytes = 128
	// A restored text may be 1 MiB plus this many times its request, in which one value may serve many placeholders.
	maxRestoredGrowth = 16
	// restoreStep is so short that no step can go far past that limit.
	restoreStep = 16
)

var roles = []string{"system", "developer", "user", "assistant", "tool"}

type message struct {
	Role    string  `json:"role"`
	Content *string `json:"content"`
}

func (m message) isAnswer() bool { return m.Role == "assistant" }

// turnsOf makes one turn of all that lies between two answers of the model.
func turnsOf(messages []message) (turns [][]message) {
	for at, m := range messages {
		if at == 0 || m.isAnswer() != messages[at-1].isAnswer() {
			turns = append(turns, nil)
		}
		turns[len(turns)-1] = append(turns[len(turns)-1], m)
	}
	return turns
}

// redactMessages masks a chat turn by turn, so that a later turn never changes an earlier one.
func (s *Server) redactMessages(ctx context.Context, engine service.Engine, body []byte) (any, error) {
	var request struct {
		Messages []message `json:"messages"`
		Key      *string   `json:"placeholder_key"`
		requestOptions
	}
	if err := parse(body, &request, true); err != nil {
		return nil, err
	}
	if len(request.Messages) == 0 {
		return nil, badRequest(`"messages" is required, and must be a list of one or more messages`)
	}
	for at, m := range request.Messages {
		if m.Content == nil || !slices.Contains(roles, m.Role) { // a role is sent back unsearched
			return nil, badRequest(`messages[%d] needs a string in "content", and one of these in "role": %s`, at, strings.Join(roles, ", "))
		}
	}
	var key []byte
	if request.Key != nil {
		key = []byte(*request.Key)
	}
	conversation, err := request.converse(engine, key)
	if err != nil {
		return nil, err
	}
	for _, turn := range turnsOf(request.Messages) {
		texts := make([]string, len(turn))
		for at, m := range turn {
			texts[at] = *m.Content
		}
		redact := conversation.Redact
		if turn[0].isAnswer() {
			redact = conversation.RedactAnswer
		}
		redactions, err := redact(ctx, texts...)
		if err != nil {
			return nil, err
		}
		for at, redaction := range redactions {
			s.service.Count(texts[at], redaction.Entities)
			*turn[at].Content = redaction.Text
		}
	}
	return map[string]any{"messages": request.Messages, "mapping": conversation.Mapping()}, nil
}

// restore puts a mapping's values back into an answer. It needs no model.
func restore(body []byte) (any, error) {
	var request struct {
		Text    *string           `json:"text"`
		Mapping map[string]string `json:"mapping"`
		JSON    bool              `json:"json"`
	}
	if err := parse(body, &request, true); err != nil {
		return nil, err
	}
	if request.Text == nil {
		return nil, errNoText
	}
	if request.Mapping == nil {
		return nil, badRequest(`"mapping" is required; send the one that came with the redaction`)
	}
	for placeholder := range request.Mapping {
		if len(placeholder) > maxPlaceholderBytes {
			return nil, badRequest(`a key of "mapping" is over %d bytes; its keys are the placeholders`, maxPlaceholderBytes)
		}
	}
	restorer := piicrf.NewRestorer(request.Mapping)
	stream := restorer.Stream
	if request.JSON {
		stream = restorer.StreamJSON
	}
	text, err := restoreWithin(stream(), *request.Text, 1<<20+maxRestoredGrowth*len(body))
	return map[string]string{"text": text}, err
}

func restoreWithin(stream *piicrf.Stream, text string, limit int) (string, error) {
	var restored strings.Builder
	for at := 0; at < len(text); at += restoreStep {
		restored.WriteString(stream.Next(text[at:min(at+restoreStep, len(text))]))
		if restored.Len() > limit {
			return "", service.Refuse(http.StatusRequestEntityTooLarge, "the restored text would be over %d bytes; split the text", limit)
		}
	}
	return restored.String() + stream.Flush(), nil
}
