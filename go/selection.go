package piicrf

import (
	"slices"

	"github.com/piicrf/piicrf/go/internal/rules"
	"github.com/piicrf/piicrf/go/internal/view"
)

// selection says which spans a caller gets, and where else their values are masked.
type selection struct {
	operatingPoint string
	outsidePenalty float64
	threshold      *float64
	types          map[string]bool // nil: all
	allowed        rules.AllowList
	repeats        bool
	policy         *rules.Policy
}

// apply takes the model's and the rules' spans in the text's readable view, and returns entities in the text itself.
func (s *selection) apply(text string, readable view.View, mentions []rules.Span, matches rules.Matches) []Entity {
	choice := rules.Selection{Policy: s.policy, Threshold: *s.threshold, Types: s.types, Allowed: s.allowed, Repeats: s.repeats}
	spans := choice.Select(text, readable, mentions, matches)
	entities := slices.Grow([]Entity(nil), len(spans))
	for _, span := range spans {
		source := "model"
		if span.ByRule {
			source = "rule"
		}
		entities = append(entities, Entity{text[span.Start:span.End], span.Label, span.Start, span.End, span.Confidence, source})
	}
	return entities
}

// merge sorts entities and makes overlapping ones into one.
func merge(text string, entities []Entity) []Entity {
	merged := rules.Merge(entities, func(e *Entity) (int, *int) { return e.Start, &e.End })
	for at, entity := range merged {
		merged[at].Text = text[entity.Start:entity.End]
	}
	return merged
}
