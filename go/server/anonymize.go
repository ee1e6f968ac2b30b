package server

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxReplacementBytes keeps an answer in proportion to its request, in which one value may serve many spans.
const maxReplacementBytes = 256

type anonymizeRequest struct {
	Text        *string             `json:"text"`
	Results     []analyzerResult    `json:"analyzer_results"`
	Anonymizers map[string]operator `json:"anonymizers"`
}

// operator is one of Presidio's anonymizers.
type operator struct {
	Type        string `json:"type"`
	NewValue    string `json:"new_value"`
	MaskingChar string `json:"masking_char"`
	CharsToMask *int   `json:"chars_to_mask"`
	FromEnd     bool   `json:"from_end"`
}

// anonymizedItem is a replacement, with its offsets in the new text.
type anonymizedItem struct {
	EntityType string `json:"entity_type"`
	Start      int    `json:"start"`
	End        int    `json:"end"`
	Text       string `json:"text"`
	Operator   string `json:"operator"`
}

// anonymize is Presidio's POST /anonymize. It needs no model: the request brings the spans.
func (s *Server) anonymize(body []byte) (any, error) {
	var request anonymizeRequest
	if err := parse(body, &request, false); err != nil {
		return nil, err
	}
	if request.Text == nil {
		return nil, errNoText
	}
	text := s.units(*request.Text)
	if err := request.check(text); err != nil {
		return nil, err
	}
	var anonymized []rune
	items, position := []anonymizedItem{}, 0
	for _, result := range disjoint(text, request.Results) {
		chosen := cmp.Or(request.Anonymizers[result.EntityType], request.Anonymizers["DEFAULT"], operator{Type: "replace"})
		replacement := chosen.apply(codePoints(text[result.Start:result.End]), result.EntityType)
		anonymized = append(anonymized, text[position:result.Start]...)
		start := len(anonymized)
		anonymized = append(anonymized, s.units(replacement)...)
		items = append(items, anonymizedItem{result.EntityType, start, len(anonymized), replacement, chosen.Type})
		position = result.End
	}
	slices.Reverse(items) // Presidio lists them from the end of the text
	return map[string]any{"text": string(codePoints(append(anonymized, text[position:]...))), "items": items}, nil
}

// units returns what offsets count: a text's code points, or its UTF-16 units.
func (s *Server) units(text string) (units []rune) {
	if !s.config.PresidioUTF16 {
		return []rune(text)
	}
	for _, unit := range utf16.Encode([]rune(text)) {
		units = append(units, rune(unit))
	}
	return units
}

// codePoints joins the surrogate pairs among units.
func codePoints(units []rune) []rune {
	joined := make([]rune, 0, len(units))
	for at, unit := range units {
		if splitsPair(units, at) {
			joined[len(joined)-1] = utf16.DecodeRune(units[at-1], unit)
		} else {
			joined = append(joined, unit)
		}
	}
	return joined
}

func splitsPair(units []rune, offset int) bool {
	return offset > 0 && offset < len(units) && utf16.DecodeRune(units[offset-1], units[offset]) != utf8.RuneError
}

func (r anonymizeRequest) check(text []rune) error {
	if r.Results == nil {
		return badRequest(`"analyzer_results" is required, and must be a list`)
	}
	for at, result := range r.Results {
		if result.EntityType == "" || result.Start < 0 || result.End <= result.Start || result.End > len(text) {
			return badRequest("analyzer_results[%d] needs an entity_type, and 0 <= start < end <= %d", at, len(text))
		}
		if splitsPair(text, result.Start) || splitsPair(text, result.End) {
			return badRequest("analyzer_results[%d] cuts a character in two; this server counts UTF-16 units", at)
		}
	}
	for _, o := range r.Anonymizers {
		switch {
		case !slices.Contains([]string{"replace", "redact", "mask", "keep"}, o.Type):
			return badRequest("an anonymizer's type must be replace, redact, mask or keep")
		case o.Type == "mask" && (utf8.RuneCountInString(o.MaskingChar) != 1 || o.CharsToMask == nil || *o.CharsToMask < 0):
			return badRequest("mask needs a masking_char of one character, and chars_to_mask of 0 or more")
		case len(o.NewValue) > maxReplacementBytes:
			return badRequest("new_value is over %d bytes", maxReplacementBytes)
		}
	}
	return nil
}

func (o operator) apply(value []rune, entityType string) string {
	switch o.Type {
	case "redact":
		return ""
	case "keep":
		return string(value)
	case "mask":
		count := min(*o.CharsToMask, len(value))
		if o.FromEnd {
			return string(value[:len(value)-count]) + strings.Repeat(o.MaskingChar, count)
		}
		return strings.Repeat(o.MaskingChar, count) + string(value[count:])
	}
	return cmp.Or(o.NewValue, "<"+entityType+">")
}

// disjoint sorts results, and makes one of those that overlap, under the type of the earliest, longest, surest.
// As in Presidio, it also joins results of one type that have only spaces between them.
func disjoint(text []rune, results []analyzerResult) []analyzerResult {
	slices.SortStableFunc(results, func(a, b analyzerResult) int {
		return cmp.Or(a.Start-b.Start, b.End-a.End, cmp.Compare(b.Score, a.Score))
	})
	var merged []analyzerResult
	for _, result := range results {
		if len(merged) > 0 {
			last := &merged[len(merged)-1]
			if result.Start < last.End ||
				(result.EntityType == last.EntityType && onlySpaces(string(text[last.End:result.Start]))) {
				last.End = max(last.End, result.End)
				continue
			}
		}
		merged = append(merged, result)
	}
	return merged
}
