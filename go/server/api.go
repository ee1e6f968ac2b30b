package server

import (
	"context"
	"slices"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/service"
)

const maxBatchTexts = 1024

// requestOptions are the fields that every /v1 request may have. A missing one leaves the server's setting.
type requestOptions struct {
	OperatingPoint *string  `json:"operating_point"`
	Threshold      *float64 `json:"threshold"`
	Types          []string `json:"types"`
	Allow          []string `json:"allow"`
	Repeats        *bool    `json:"repeats"`
}

func (o requestOptions) after(defaults []piicrf.Option) []piicrf.Option {
	options := slices.Clone(defaults)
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
	return options
}

var errNoText = badRequest(`"text" is required, and must be a string`)

func parseText(d service.Engine, body []byte) (string, []piicrf.Option, error) {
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
	return *request.Text, request.after(d.Options), nil
}

func parseBatch(d service.Engine, body []byte) ([]string, []piicrf.Option, error) {
	var request struct {
		Texts []*string `json:"texts"`
		requestOptions
	}
	if err := parse(body, &request, true); err != nil {
		return nil, nil, err
	}
	if len(request.Texts) == 0 || len(request.Texts) > maxBatchTexts || slices.Contains(request.Texts, nil) {
		return nil, nil, badRequest(`"texts" is required, and must be a list of 1 to %d strings`, maxBatchTexts)
	}
	texts := make([]string, len(request.Texts))
	for at, text := range request.Texts {
		texts[at] = *text
	}
	return texts, request.after(d.Options), nil
}

// entity has the Kiji proxy's shape. Its offsets are UTF-8 bytes.
type entity struct {
	Text       string  `json:"text"`
	Label      string  `json:"label"`
	Start      int     `json:"start_pos"`
	End        int     `json:"end_pos"`
	Confidence float64 `json:"confidence"`
	Source     string  `json:"source"`
}

type detection struct {
	Entities []entity `json:"entities"`
}

func (s *Server) detection(ctx context.Context, d service.Engine, text string, options []piicrf.Option) (detection, error) {
	found, err := d.Detect(ctx, text, options...)
	if err != nil {
		return detection{}, err
	}
	s.service.Count(text, found)
	entities := make([]entity, len(found))
	for at := range found {
		entities[at] = entity(found[at])
	}
	return detection{entities}, nil
}

func (s *Server) detect(ctx context.Context, d service.Engine, body []byte) (any, error) {
	text, options, err := parseText(d, body)
	if err != nil {
		return nil, err
	}
	return s.detection(ctx, d, text, options)
}

func (s *Server) detectBatch(ctx context.Context, d service.Engine, body []byte) (any, error) {
	texts, options, err := parseBatch(d, body)
	if err != nil {
		return nil, err
	}
	results := make([]detection, len(texts))
	for at, text := range texts {
		if results[at], err = s.detection(ctx, d, text, options); err != nil {
			return nil, err
		}
	}
	return map[string]any{"results": results}, nil
}

func (s *Server) redact(ctx context.Context, d service.Engine, body []byte) (any, error) {
	text, options, err := parseText(d, body)
	if err != nil {
		return nil, err
	}
	redaction, err := d.Redact(ctx, text, options...)
	if err != nil {
		return nil, err
	}
	s.service.Count(text, redaction.Entities)
	return map[string]any{"text": redaction.Text, "mapping": redaction.Mapping}, nil
}

func (s *Server) redactBatch(ctx context.Context, d service.Engine, body []byte) (any, error) {
	texts, options, err := parseBatch(d, body)
	if err != nil {
		return nil, err
	}
	redactions, err := d.RedactAll(ctx, texts, options...)
	if err != nil {
		return nil, err
	}
	redacted := make([]string, len(texts))
	for at, redaction := range redactions {
		s.service.Count(texts[at], redaction.Entities)
		redacted[at] = redaction.Text
	}
	return map[string]any{"texts": redacted, "mapping": redactions[0].Mapping}, nil
}
