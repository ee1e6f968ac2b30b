package piicrf

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/piicrf/piicrf/go/internal/rules"
)

// maxRepeatedLength, in code points, bounds the work at each position of the text, so that spreading stays linear.
const maxRepeatedLength = 256

var shortNumber = regexp.MustCompile(`^[0-9]{1,3}$`)

// selection says which of the model's spans a caller gets, and where else their values are masked.
type selection struct {
	operatingPoint string
	outsidePenalty float64
	threshold      *float64
	types, allowed map[string]bool // nil types: all
	repeats        bool
	policy         *rules.Policy
}

func (s *selection) apply(text string, found []Entity) []Entity {
	kept := slices.DeleteFunc(found, func(e Entity) bool {
		return e.Confidence < *s.threshold || (s.types != nil && !s.types[e.Label]) || s.allowed[e.Text] ||
			(s.policy != nil && s.policy.LeavesOut(e.Label))
	})
	if s.repeats {
		kept = append(kept, repeats(text, kept)...)
	}
	return merge(text, kept)
}

// trie holds values piece by piece.
type trie struct {
	children map[string]*trie
	value    *Entity // the first finding of the value that ends here
}

func (t *trie) add(entity *Entity) {
	for _, piece := range pieces(entity.Text) {
		if t.children == nil {
			t.children = map[string]*trie{}
		}
		if t.children[piece] == nil {
			t.children[piece] = new(trie)
		}
		t = t.children[piece]
	}
	t.value = cmp.Or(t.value, entity)
}

// longest returns the longest value that the text starts with, or nil.
func (t *trie) longest(text string) (value *Entity) {
	for _, piece := range pieces(text) {
		if t = t.children[piece]; t == nil {
			break
		}
		value = cmp.Or(t.value, value)
	}
	return value
}

// repeats returns the longest found value at each whole-word position, with its first finding's label and confidence.
func repeats(text string, found []Entity) []Entity {
	var values trie
	for at, entity := range found {
		// An initial, an age or a house number says nothing about the same characters elsewhere.
		length := utf8.RuneCountInString(entity.Text)
		if length > 1 && length <= maxRepeatedLength && !shortNumber.MatchString(entity.Text) {
			values.add(&found[at])
		}
	}
	if values.children == nil {
		return nil
	}
	var all []Entity
	for start := range pieces(text) {
		if value := values.longest(text[start:]); value != nil {
			all = append(all, Entity{value.Text, value.Label, start, start + len(value.Text), value.Confidence, value.Source})
		}
	}
	return all
}

// pieces cuts a text into words and single other characters, and gives each with its byte offset.
func pieces(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start, afterWordRune := 0, false
		for at, r := range text {
			inWord := isWordRune(r)
			if at > 0 && !(inWord && afterWordRune) {
				if !yield(start, text[start:at]) {
					return
				}
				start = at
			}
			afterWordRune = inWord
		}
		yield(start, text[start:])
	}
}

// isWordRune is true for letters, digits, underscores and combining accents. It is false for scripts written
// without spaces, where each character counts as a word.
func isWordRune(r rune) bool {
	if '\u3040' <= r && r <= '\u30ff' || '\u3400' <= r && r <= '\u4dbf' || '\u4e00' <= r && r <= '\u9fff' {
		return false
	}
	return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) || '\u0300' <= r && r <= '\u036f'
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
