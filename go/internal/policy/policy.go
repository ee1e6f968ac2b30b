package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Policy says what counts as personal data: a built-in base, with the users' own files on top. It never changes once
// it is made.
type Policy struct {
	name     string
	personal bool
	files    []*file
	// The same files on the other base. Caches know a policy by its address, so a request must not make a new one.
	otherBase *Policy
}

// The built-in policies.
var Broad, Personal = &Policy{name: "broad"}, &Policy{name: "personal", personal: true}

func newPolicy(name string, personal bool, files []*file) *Policy {
	p := &Policy{name: name, personal: personal, files: files}
	p.otherBase = &Policy{name, !personal, files, p}
	return p
}

// Name returns a built-in policy's name, or a file's path.
func (p *Policy) Name() string { return p.name }

// Layered lets a call's policy choose the base. The files of the standing policy stay in force beside the call's own.
// Either may be nil, which means Broad.
func Layered(standing, call *Policy) *Policy {
	if call = cmp.Or(call, Broad); standing == nil || standing.files == nil {
		return call
	}
	added := slices.DeleteFunc(slices.Clone(call.files), func(f *file) bool { return slices.Contains(standing.files, f) })
	switch {
	case len(added) > 0:
		return newPolicy(call.name, call.personal, slices.Concat(standing.files, added))
	case call.personal != standing.personal:
		return standing.otherBase
	}
	return standing
}

// Types returns the labels that a finding can have under the policy. It may leave out only what someone could find.
func (p *Policy) Types(modelTypes []string) (types []string, err error) {
	labels := slices.Concat(modelTypes, builtin().labels, columnNames().labels)
	for _, f := range p.files {
		labels = append(labels, f.labels...)
	}
	for _, label := range labels {
		if !slices.Contains(types, label) {
			types = append(types, label)
		}
	}
	for _, f := range p.files {
		for _, label := range slices.Sorted(maps.Keys(f.leftOut)) {
			if !slices.Contains(types, label) {
				return nil, fmt.Errorf("%s, line %d: neither the model nor a rule has the type %s", f.path, f.leftOut[label], label)
			}
		}
	}
	return types, nil
}

func (p *Policy) leavesOut(label string) bool {
	return slices.ContainsFunc(p.files, func(f *file) bool { return f.leftOut[label] > 0 })
}

func (p *Policy) hasColumns() bool {
	return slices.ContainsFunc(p.files, func(f *file) bool { return f.columns != nil })
}

// columnRule returns what the user's files say of a column, or nil. What is allowed wins.
func (p *Policy) columnRule(path []string) (found *columnRule) {
	for _, f := range p.files {
		for at, r := range f.columns {
			if r.covers(path) && (found == nil || r.label == "") {
				found = &f.columns[at]
			}
		}
	}
	return found
}

func (p *Policy) findAllowed(text string) (places []Span) {
	for _, f := range p.files {
		places = append(places, f.allowed.find(text)...)
		for _, r := range f.allowRules {
			places = r.find(places, text, text)
		}
	}
	return places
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

// Find searches a readable text. The built-in rules are the same under every policy.
func (p *Policy) Find(text string) (found Matches) {
	for _, f := range p.files {
		for _, r := range f.rules {
			found.own = r.find(found.own, text, text)
		}
		found.own = append(found.own, f.denied.find(text)...)
	}
	lower := lowered(text)
	for _, r := range builtin().rules {
		found.builtin = r.find(found.builtin, text, lower)
	}
	return found
}

// Select adds the rules' spans to the model's, and applies the policy. Both lie in the view, and the result, sorted
// and disjoint, in the original text. It overwrites mentions.
func (s Selection) Select(t *Tables, mentions []Span, matches Matches) []Span {
	original, v := t.original, t.view
	mentions = slices.DeleteFunc(mentions, func(m Span) bool { return m.Confidence < s.Threshold })
	if s.Policy.personal {
		mentions = privateMentions(v.Text, mentions, matches.builtin)
	}
	inOwnColumns, allowed := t.ownColumns(s.Policy)
	chosen := s.choose(v.Text, slices.Concat(inOwnColumns, matches.own, matches.builtin, t.judged(mentions, matches.builtin)), allowed)
	for at, span := range chosen {
		chosen[at] = span.at(v.Original(span.Start, span.End))
	}
	return merge(fitJSON(original, chosen))
}

// choose takes the cells of the columns that the policy allows.
func (s Selection) choose(text string, found, cells []Span) []Span {
	if len(found) == 0 {
		return nil
	}
	allowed := newRanges(cells, s.Allowed.listed.find(text), s.Policy.findAllowed(text))
	kept := slices.DeleteFunc(found, func(span Span) bool {
		leftOut := s.Policy.leavesOut(span.Label)
		return s.Types != nil && !s.Types[span.Label] || leftOut || s.Allowed.exact[span.in(text)] || allowed.cover(span)
	})
	if s.Repeats {
		kept = append(kept, slices.DeleteFunc(repeats(text, kept), allowed.cover)...)
	}
	return merge(kept)
}
