package rules

import "slices"

// Masks returns a test for which of these spans in a readable text lie outside all that is allowed.
func (s Selection) Masks(text string, spans []Span) func(Span) bool {
	s.Types, s.Repeats = nil, false
	return newRanges(s.choose(text, slices.Clone(spans))).cover
}
