package policy

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxValueLength, in code points, bounds the work at each position of a text, so that searching stays linear.
const MaxValueLength = 256

// Letters, digits and accents, by block: Python and Go know different versions of Unicode, and must agree.
// Scripts that join words without spaces are apart, so that each of their characters counts as a word.
var (
	letters = runeRanges{
		'0', '9', 'A', 'Z', 'a', 'z', 0xaa, 0xaa, 0xb2, 0xb3, 0xb5, 0xb5, 0xb9, 0xba, 0xc0, 0xd6, 0xd8, 0xf6, 0xf8, 0x588,
		0x5d0, 0x5f2, 0x620, 0x669, 0x66e, 0x6d3, 0x6d5, 0x963, 0x966, 0xdff, 0x10a0, 0x10ff, 0x1200, 0x135f,
		0x1c80, 0x1fff, 0xa640, 0xa7ff, 0xfb00, 0xfdff, 0xfe70, 0xfefc, 0xff10, 0xff19, 0xff21, 0xff3a, 0xff41, 0xff5a,
		0x1d400, 0x1d7ff,
	}
	unspaced = runeRanges{
		0xe00, 0x109f, 0x1100, 0x11ff, 0x1780, 0x17ff, 0x3040, 0x30ff, 0x3400, 0x9fff, 0xac00, 0xd7af, 0xf900, 0xfaff,
		0xff66, 0xff9f, 0x20000, 0x3ffff,
	}
)

// runeRanges holds the first and the last rune of each range, in order.
type runeRanges []rune

func (s runeRanges) has(r rune) bool {
	at, found := slices.BinarySearch(s, r)
	return found || at%2 == 1
}

// IsWordRune is true for letters, digits, underscores and accents, but for those of scripts without spaces.
func IsWordRune(r rune) bool { return r == '_' || letters.has(r) }

// runs cuts a text into runs of word runes and single other characters, and gives each with its byte offset.
func runs(text string, inWord func(rune) bool) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start, afterWordRune := 0, false
		for at, r := range text {
			isWordRune := inWord(r)
			if at > 0 && !(isWordRune && afterWordRune) {
				if !yield(start, text[start:at]) {
					return
				}
				start = at
			}
			afterWordRune = isWordRune
		}
		yield(start, text[start:])
	}
}

func hasWord(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return letters.has(r) || unspaced.has(r) })
}

func words(text string) (all []string) {
	for _, run := range runs(text, letters.has) {
		if hasWord(run) {
			all = append(all, run)
		}
	}
	return all
}

// Fold gives lower case, with one kind of sigma.
func Fold(text string) string {
	return strings.Map(func(r rune) rune {
		if r == 'ς' {
			return 'σ'
		}
		return unicode.ToLower(r)
	}, text)
}

// values holds values to find as whole words, each with the first span that it was given.
type values struct {
	ignoreCase bool
	root       node
}

type node struct {
	children map[string]*node
	span     *Span
}

func (v *values) key(run string) string {
	if v.ignoreCase {
		return Fold(run)
	}
	return run
}

func (v *values) add(value string, span Span) {
	if value == "" || utf8.RuneCountInString(value) > MaxValueLength {
		return
	}
	n := &v.root
	for _, run := range runs(value, IsWordRune) {
		if n.children == nil {
			n.children = map[string]*node{}
		}
		if n.children[v.key(run)] == nil {
			n.children[v.key(run)] = new(node)
		}
		n = n.children[v.key(run)]
	}
	if n.span == nil {
		n.span = &span
	}
}

// find returns the span of the longest value at each position, moved there. They may overlap.
func (v *values) find(text string) (found []Span) {
	if v.root.children == nil {
		return nil
	}
	for start, first := range runs(text, IsWordRune) {
		if v.root.children[v.key(first)] == nil {
			continue
		}
		n, longest := &v.root, Span{}
		for offset, run := range runs(text[start:], IsWordRune) {
			if n = n.children[v.key(run)]; n == nil {
				break
			}
			if n.span != nil {
				longest = n.span.at(start, start+offset+len(run))
			}
		}
		if longest.End > 0 {
			found = append(found, longest)
		}
	}
	return found
}
