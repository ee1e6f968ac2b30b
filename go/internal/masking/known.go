package masking

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/piicrf/piicrf/go/internal/policy"
	"github.com/piicrf/piicrf/go/internal/text/view"
)

// longMatch, in runs, is how much of a value must match for a text to be masked even if it then differs, as a key
// that was cut short does. The search goes on after such a match, which keeps it linear for values of any length.
const longMatch = 64

// knownValues holds a conversation's values run by run, as a tree, and finds them in other texts.
type knownValues struct {
	allowing   policy.Selection
	added      map[string]bool
	children   map[knownEdge]*knownNode // a nil parent is the root
	firstBytes [256]bool
}

type knownEdge struct {
	parent *knownNode
	run    string
}

type knownNode struct {
	first *Entity // the first finding of a value that begins so
	value *Entity // the first finding of the value that ends here
	short bool    // the value is a number of up to three digits
}

func newKnownValues(s policy.Selection) *knownValues {
	allowing := policy.Selection{Policy: s.Policy, Allowed: s.Allowed}
	return &knownValues{allowing: allowing, added: map[string]bool{}, children: map[knownEdge]*knownNode{}}
}

func (k *knownValues) add(entities []Entity) {
	for _, entity := range entities {
		if k.added[entity.Text] || entity.Label == literalLabel || entity.Source == "rule" && policy.IsCommon(entity.Text) {
			continue
		}
		k.added[entity.Text] = true
		for _, v := range views(entity.Text) {
			k.addForm(v.Text, &entity)
		}
	}
}

func (k *knownValues) addForm(value string, entity *Entity) {
	if _, width := utf8.DecodeRuneInString(value); width == len(value) {
		return // one character says nothing about the same character elsewhere
	}
	k.firstBytes[value[0]] = true
	var node *knownNode
	for start, end := 0, 0; start < len(value); start = end {
		end = runEnd(value, start)
		edge := knownEdge{node, value[start:end]}
		if node = k.children[edge]; node == nil {
			node = &knownNode{first: entity}
			k.children[edge] = node
		}
	}
	if node.value == nil {
		node.value, node.short = entity, len(value) <= 3 && strings.Trim(value, "0123456789") == ""
	}
}

// views returns the text as it is written, and with its escapes decoded if it has any.
func views(text string) []view.View {
	if decoded := view.Readable(text); decoded.Text != text {
		return []view.View{{Text: text}, decoded}
	}
	return []view.View{{Text: text}}
}

// spread learns a turn's values, and returns each text's entities with the known values in it. They may overlap.
func (k *knownValues) spread(texts []string, found [][]Entity, answer bool) [][]Entity {
	spans, rests := make([][]Entity, len(texts)), slices.Clone(texts)
	for at, text := range texts {
		if answer {
			spans[at], rests[at] = tile(text, k.find(text, true))
		}
		spans[at] = append(spans[at], uncovered(found[at], rests[at])...)
	}
	for _, entities := range spans {
		k.add(entities)
	}
	for at, text := range texts {
		spans[at] = append(spans[at], uncovered(k.find(text, answer), rests[at])...)
	}
	return spans
}

// tile chooses matches that do not overlap, from the left, and returns the text with spaces in their place.
func tile(text string, matches []Entity) (tiles []Entity, rest string) {
	var blanked strings.Builder
	for _, match := range matches {
		if match.Start >= blanked.Len() {
			tiles = append(tiles, match)
			blanked.WriteString(text[blanked.Len():match.Start])
			blanked.WriteString(strings.Repeat(" ", len(match.Text)))
		}
	}
	return tiles, blanked.String() + text[blanked.Len():]
}

// uncovered keeps the entities of which the tiles left more than white space and a final s.
func uncovered(entities []Entity, rest string) []Entity {
	return slices.DeleteFunc(slices.Clone(entities), func(e Entity) bool {
		left := strings.Trim(rest[e.Start:e.End], " \t\r\n")
		return left == "" || left == "s" && e.Text != "s"
	})
}

// find returns the known values that are not allowed where they stand, in order, the longer first.
func (k *knownValues) find(text string, answer bool) (found []Entity) {
	if len(k.children) == 0 {
		return nil
	}
	for _, v := range views(text) {
		matches := k.matches(v.Text, answer)
		spans := make([]policy.Span, len(matches))
		for at, match := range matches {
			spans[at] = policy.Span{Start: match.Start, End: match.End, Label: match.Label}
		}
		masks := k.allowing.Masks(v.Text, spans)
		for at, match := range matches {
			if masks(spans[at]) {
				match.Start, match.End = v.Original(match.Start, match.End)
				match.Text = text[match.Start:match.End]
				found = append(found, match)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Entity) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	return found
}

// matches returns the longest known value at each place.
func (k *knownValues) matches(text string, answer bool) (matches []Entity) {
	for start := 0; start < len(text); {
		next := runEnd(text, start)
		if k.firstBytes[text[start]] {
			if value, end, long := k.longest(text, start, answer); value != nil {
				match := *value
				match.Text, match.Start, match.End = text[start:end], start, end
				matches = append(matches, match)
				if long {
					next = end
				}
			}
		}
		start = next
	}
	return matches
}

// longest takes whole words, and no short numbers. A model may have written a placeholder anywhere, so in an
// answer it also takes short numbers as whole words, and other values as whole runs or before a final s.
func (k *knownValues) longest(text string, start int, answer bool) (value *Entity, end int, long bool) {
	var node *knownNode
	for runs, from := 1, start; from < len(text); runs++ {
		to := runEnd(text, from)
		if answer && text[to-1] == 's' {
			stem := k.children[knownEdge{node, text[from : to-1]}]
			if stem != nil && stem.value != nil && utf8.RuneCountInString(text[start:to-1]) > 2 {
				value, end = stem.value, to-1
			}
		}
		if node = k.children[knownEdge{node, text[from:to]}]; node == nil {
			break
		}
		if runs >= longMatch {
			value, end, long = node.first, to, true
		}
		if node.value != nil {
			whole := !insideWord(text, start) && !insideWord(text, to)
			if long || whole && (answer || !node.short) || answer && !node.short {
				value, end = node.value, to
			}
		}
		from = to
	}
	return value, end, long
}

func insideWord(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	return policy.IsWordRune(before) && policy.IsWordRune(after)
}

// runEnd returns the end of the run that begins at start: ASCII digits, letters, or any other single character.
func runEnd(text string, start int) int {
	kind, end := kindAt(text, start)
	for kind != otherKind && end < len(text) {
		nextKind, next := kindAt(text, end)
		if nextKind != kind {
			break
		}
		end = next
	}
	return end
}

const otherKind, digitKind, letterKind = 0, 1, 2

// kindAt returns a character's kind and its end. Every request passes over its whole history here, so ASCII comes first.
func kindAt(text string, at int) (kind, end int) {
	switch b := text[at]; {
	case 'a' <= b|0x20 && b|0x20 <= 'z':
		return letterKind, at + 1
	case '0' <= b && b <= '9':
		return digitKind, at + 1
	case b < utf8.RuneSelf:
		return otherKind, at + 1
	}
	r, width := utf8.DecodeRuneInString(text[at:])
	if policy.IsWordRune(r) {
		return letterKind, at + width
	}
	return otherKind, at + width
}
