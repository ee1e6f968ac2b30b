package piicrf

import (
	"cmp"
	"slices"

	"github.com/piicrf/piicrf/go/internal/rules"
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

// apply takes the model's spans in the text's readable view, and returns entities in the text itself.
func (s *selection) apply(scored scored, mentions []rules.Span, modelTypes []string) []Entity {
	choice := rules.Selection{Policy: s.policy, Threshold: *s.threshold, Types: s.types, Allowed: s.allowed, Repeats: s.repeats}
	var entities []Entity
	for _, span := range choice.Select(scored.text, scored.view, mentions, modelTypes) {
		source := "model"
		if span.ByRule {
			source = "rule"
		}
		entities = append(entities, Entity{scored.text[span.Start:span.End], span.Label, span.Start, span.End, span.Confidence, source})
	}
	return entities
}

// merge sorts entities and makes overlapping ones into one, under the label of the earliest, longest, first given.
func merge(text string, entities []Entity) []Entity {
	slices.SortStableFunc(entities, func(a, b Entity) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	var merged []Entity
	for _, entity := range entities {
		if len(merged) == 0 || entity.Start >= merged[len(merged)-1].End {
			merged = append(merged, entity)
		}
		last := &merged[len(merged)-1]
		last.End = max(last.End, entity.End)
		last.Text = text[last.Start:last.End]
	}
	return merged
}
