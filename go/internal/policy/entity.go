package policy

import "slices"

// Entity is a piece of personal data in a text.
type Entity struct {
	Text  string
	Label string
	// Start and End are UTF-8 byte offsets, End exclusive: Text is text[Start:End].
	Start, End int
	// Confidence is the probability, under the CRF, of exactly this span with this label. A rule's is 1.
	Confidence float64
	// Source says what found the value: "model" or "rule".
	Source string
	// Rule is the name of the rule that found the value, and empty for the model.
	Rule string
}

// Entities describes spans of the text to a caller.
func Entities(text string, spans []Span) []Entity {
	entities := slices.Grow([]Entity(nil), len(spans))
	for _, span := range spans {
		source := "model"
		if span.Rule != "" {
			source = "rule"
		}
		entities = append(entities, Entity{span.in(text), span.Label, span.Start, span.End, span.Confidence, source, span.Rule})
	}
	return entities
}
