package piicrf

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	rules "github.com/piicrf/piicrf/go/internal/policy"
	"github.com/piicrf/piicrf/go/policy"
)

// The operating points that every bundle has.
const (
	// Balanced weighs leaks and false alarms alike. It is the default.
	Balanced = "balanced"
	// Strict gives the fewest leaks, and more false alarms.
	Strict = "strict"
)

// Option changes what a detector, or one call of it, reports. Of two options of one kind, the later counts.
type Option func(*selection)

// selection is a call's options, resolved.
type selection struct {
	rules.Selection
	operatingPoint string
	outsidePenalty float64
	threshold      *float64 // nil: the operating point's
}

// WithOperatingPoint chooses one of the bundle's operating points, such as Balanced or Strict.
func WithOperatingPoint(name string) Option { return func(s *selection) { s.operatingPoint = name } }

// WithThreshold drops spans of lower confidence, in place of the operating point's own threshold.
func WithThreshold(threshold float64) Option { return func(s *selection) { s.threshold = &threshold } }

// WithTypes reports only these types. It takes one or more of [Detector.Types], or of the policy's own.
func WithTypes(types ...string) Option {
	set := setOf(types)
	return func(s *selection) { s.Types = set }
}

// WithAllowList never reports these exact values, nor what lies within one.
func WithAllowList(values ...string) Option {
	list := rules.NewAllowList(values)
	return func(s *selection) { s.Allowed = list }
}

// WithRepeats says whether a value found once is reported at its other whole-word occurrences. By default it is.
func WithRepeats(repeats bool) Option { return func(s *selection) { s.Repeats = repeats } }

// WithPolicy says what counts as personal data. The default, and the meaning of nil, is [policy.Broad].
// A later policy chooses the base, and the rules and allow-lists of an earlier one's file stay in force.
func WithPolicy(p *policy.Policy) Option {
	return func(s *selection) { s.Policy = rules.Layered(s.Policy, (*rules.Policy)(p)) }
}

func setOf(values []string) map[string]bool {
	set := make(map[string]bool, len(values))
	for _, value := range values {
		set[value] = true
	}
	return set
}

// newSelection refuses options that would quietly mask less than their author meant.
func (d *Detector) newSelection(options []Option) (*selection, error) {
	s := &selection{operatingPoint: Balanced, Selection: rules.Selection{Repeats: true}}
	for _, option := range slices.Concat(d.options, options) {
		option(s)
	}
	points := d.bundle.Manifest.OperatingPoints
	point, ok := points[s.operatingPoint]
	if !ok {
		names := strings.Join(slices.Sorted(maps.Keys(points)), ", ")
		return nil, fmt.Errorf("%w: unknown operating point; choose from %s", ErrOption, names)
	}
	s.outsidePenalty = *point.OutsidePenalty
	if s.threshold == nil {
		s.threshold = point.Threshold
	}
	if s.Threshold = *s.threshold; !(s.Threshold >= 0 && s.Threshold <= 1) {
		return nil, fmt.Errorf("%w: the threshold must be from 0 to 1", ErrOption)
	}
	s.Policy = cmp.Or(s.Policy, rules.Broad)
	known, err := s.Policy.Types(d.bundle.Types)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrOption, err)
	}
	if s.Types != nil {
		chosen := slices.DeleteFunc(slices.Clone(known), func(name string) bool { return !s.Types[name] })
		if len(chosen) == 0 || len(chosen) < len(s.Types) {
			names := strings.Join(known, ", ")
			return nil, fmt.Errorf("%w: types must name one or more of this model's types: %s", ErrOption, names)
		}
	}
	return s, nil
}
