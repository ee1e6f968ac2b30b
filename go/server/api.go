package server

import (
	"context"
	"slices"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/service"
	"github.com/piicrf/piicrf/go/policy"
)

const maxBatchTexts = 1024

// requestOptions are the fields that every /v1 request may have. A missing one leaves the server's setting.
type requestOptions struct {
	Policy         *string  `json:"policy"`
	OperatingPoint *string  `json:"operating_point"`
	Threshold      *float64 `json:"threshold"`
	Types          []string `json:"types"`
	Allow          []string `json:"allow"`
	Repeats        *bool    `json:"repeats"`
}

// converse starts a conversation with these options in place of the server's.
func (o requestOptions) converse(engine service.Engine, key []byte) (*piicrf.Conversation, error) {
	var options []piicrf.Option
	if o.Policy != nil {
		chosen, err := policy.Builtin(*o.Policy) // never a path: a request must not read the server's files
		if err != nil {
			return nil, badRequest(`"policy" must be %s or %s`, policy.Broad, policy.Personal)
		}
		options = append(options, piicrf.WithPolicy(chosen))
	}
	if o.OperatingPoint != nil {
		options = append(options, piicrf.WithOperatingPoint(*o.OperatingPoint))
	}
	if o.Threshold != nil {
		options = append(options, piicrf.WithThreshold(*o.Threshold))
	}
	if o.Types != nil {
		options = append(options, piicrf.WithTypes(o.Types...))
	}
	if o.Allow != nil {
		options = append(options, piicrf.WithAllowList(o.Allow...))
	}
	if o.Repeats != nil {
		options = append(options, piicrf.WithRepeats(*o.Repeats))
	}
	return engine.Converse(key, options...)
}

var errNoText = badRequest(`"text" is required, and must be a string`)

// parseText returns the text of a request, and a conversation with its options.
func parseText(engine service.Engine, body []byte) (string, *piicrf.Conversation, error) {
	var request struct {
		Text *string `json:"text"`
		requestOptions
	}
	if err := parse(body, &request, true); err != nil {
		return "", nil, err
	}
	if request.Text == nil {
		return "", nil, errNoText
	}
	conversation, err := request.converse(engine, nil)
	return *request.Text, conversation, err
}

// redactTexts masks a request's texts together: a value found in one is masked in all.
func (s *Server) redactTexts(ctx context.Context, engine service.Engine, body []byte) ([]piicrf.Redaction, error) {
	var request struct {
		Texts []*string `json:"texts"`
		requestOptions
	}
	if err := parse(body, &request, true); err != nil {
		return nil, err
	}
	if len(request.Texts) == 0 || len(request.Texts) > maxBatchTexts || slices.Contains(request.Texts, nil) {
		return nil, badRequest(`"texts" is required, and must be a list of 1 to %d strings`, maxBatchTexts)
	}
	texts := make([]string, len(request.Texts))
	for at, text := range request.Texts {
		texts[at] = *text
	}
	conversation, err := request.converse(engine, nil)
	if err != nil {
		return nil, err
	}
	redactions, err := conversation.Redact(ctx, texts...)
	for at, redaction := range redactions {
		s.service.Count(texts[at], redaction.Entities)
	}
	return redactions, err
}

// entity has the Kiji proxy's shape. Its offsets are UTF-8 bytes.
type entity struct {
	Text       string  `json:"text"`
	Label      string  `json:"label"`
	Start      int     `json:"start_pos"`
	End        int     `json:"end_pos"`
	Confidence float64 `json:"confidence"`
	Source     string  `json:"source"`
	Rule       string  `json:"rule"`
}

type detection struct {
	Entities []entity `json:"entities"`
}

func detectionOf(found []piicrf.Entity) detection {
	entities := make([]entity, len(found))
	for at, e := range found {
		entities[at] = entity{e.Text, e.Label, e.Start, e.End, e.Confidence, e.Source, e.Rule}
	}
	return detection{entities}
}

func (s *Server) detect(ctx context.Context, engine service.Engine, body []byte) (any, error) {
	text, conversation, err := parseText(engine, body)
	if err != nil {
		return nil, err
	}
	found, err := conversation.Detect(ctx, text)
	if err != nil {
		return nil, err
	}
	s.service.Count(text, found)
	return detectionOf(found), nil
}

func (s *Server) detectBatch(ctx context.Context, engine service.Engine, body []byte) (any, error) {
	redactions, err := s.redactTexts(ctx, engine, body)
	results := make([]detection, len(redactions))
	for at, redaction := range redactions {
		results[at] = detectionOf(redaction.Entities)
	}
	return map[string]any{"results": results}, err
}

func (s *Server) redact(ctx context.Context, engine service.Engine, body []byte) (any, error) {
	text, conversation, err := parseText(engine, body)
	if err != nil {
		return nil, err
	}
	redactions, err := conversation.Redact(ctx, text)
	if err != nil {
		return nil, err
	}
	s.service.Count(text, redactions[0].Entities)
	return map[string]any{"text": redactions[0].Text, "mapping": redactions[0].Mapping}, nil
}

func (s *Server) redactBatch(ctx context.Context, engine service.Engine, body []byte) (any, error) {
	redactions, err := s.redactTexts(ctx, engine, body)
	if err != nil {
		return nil, err
	}
	redacted := make([]string, len(redactions))
	for at, redaction := range redactions {
		redacted[at] = redaction.Text
	}
	return map[string]any{"texts": redacted, "mapping": redactions[0].Mapping}, nil
}
