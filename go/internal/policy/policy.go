package policy

import (
	"fmt"
	"maps"
	"slices"

	"github.com/piicrf/piicrf/go/internal/text/view"
)

// Policy says what counts as personal data. It never changes once it is made.
type Policy struct {
	name              string
	personal          bool
	rules, allowRules []*rule
	denied, allowed   values
	labels            []string
	leftOut           map[string]int // the line that names each type
}

// The built-in policies.
var Broad, Personal = &Policy{name: "broad"}, &Policy{name: "personal", personal: true}

// Name returns a built-in policy's name, or a file's path.
func (p *Policy) Name() string { return p.name }

// Types returns the labels that a model can give under the policy. It may leave out only what someone could find.
func (p *Policy) Types(modelTypes []string) ([]string, error) {
	types, found := slices.Clip(modelTypes), builtin().rules
	for _, label := range slices.Sorted(maps.Keys(p.leftOut)) {
		byRule := slices.ContainsFunc(found, func(r *rule) bool { return r.label == label })
		if !byRule && !slices.Contains(modelTypes, label) && !slices.Contains(p.labels, label) {
			return nil, fmt.Errorf("%s, line %d: neither the model nor a rule has the type %s", p.name, p.leftOut[label], label)
		}
	}
	for _, r := range found {
		if p.personal && !slices.Contains(types, r.label) {
			types = append(types, r.label)
		}
	}
	for _, label := range p.labels {
		if !slices.Contains(types, label) {
			types = append(types, label)
		}
	}
	return types, nil
}

// Selection says which spans a caller gets, and whether their values are masked elsewhere.
type Selection struct {
	Policy    *Policy
	Threshold float64
	Types     map[string]bool // nil: all
	Allowed   AllowList
	Repeats   bool
}

// Matches is what a policy's rules and listed values find in a text. It does not depend on the model's spans.
type Matches struct{ own, builtin []Span }

// Find searches a readable text.
func (p *Policy) Find(text string, modelTypes []string) (found Matches) {
	for _, r := range p.rules {
		found.own = r.find(found.own, text, text)
	}
	found.own = append(found.own, p.denied.find(text)...)
	lower := lowered(text)
	for _, r := range builtin().rules {
		if p.personal || slices.Contains(modelTypes, r.label) {
			found.builtin = r.find(found.builtin, text, lower)
		}
	}
	return found
}

// Select adds the rules' spans to the model's, and applies the policy. Both lie in the view, and the result, sorted
// and disjoint, in the original text. It overwrites mentions.
func (s Selection) Select(original string, v view.View, mentions []Span, matches Matches) []Span {
	mentions = slices.DeleteFunc(mentions, func(m Span) bool { return m.Confidence < s.Threshold })
	if s.Policy.personal {
		mentions = privateMentions(v.Text, mentions, matches.builtin)
	}
	chosen := s.choose(v.Text, slices.Concat(matches.own, matches.builtin, mentions))
	for at, span := range chosen {
		chosen[at] = span.at(v.Original(span.Start, span.End))
	}
	return merge(fitJSON(original, chosen))
}

func (s Selection) choose(text string, found []Span) []Span {
	if len(found) == 0 {
		return nil
	}
	places := append(s.Allowed.listed.find(text), s.Policy.allowed.find(text)...)
	for _, r := range s.Policy.allowRules {
		places = r.find(places, text, text)
	}
	allowed := newRanges(places)
	kept := slices.DeleteFunc(found, func(span Span) bool {
		_, leftOut := s.Policy.leftOut[span.Label]
		return s.Types != nil && !s.Types[span.Label] || leftOut || s.Allowed.exact[span.in(text)] || allowed.cover(span)
	})
	if s.Repeats {
		kept = append(kept, slices.DeleteFunc(repeats(text, kept), allowed.cover)...)
	}
	return merge(kept)
}
