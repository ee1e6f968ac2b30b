// Package view gives the readable view of a text: its escapes decoded, with the way back to its own offsets.
package view

import (
	"sort"
	"strings"
)

const maxNesting = 3

// View is a text after rounds of edits.
type View struct {
	Text   string
	layers [][]move
}

// edit puts at most one character in the place of text[start:end].
type edit struct {
	start, end  int
	replacement string
}

// move is where an edit lies after it was made, and before.
type move struct{ newStart, newEnd, oldStart, oldEnd int }

// Readable decodes backslash escapes, percent-encoding and HTML entities, drops colours, and shows separators as such.
func Readable(text string) View {
	v := View{Text: text}
	for depth := range maxNesting {
		before := len(v.layers)
		if strings.Contains(v.Text, `\`) {
			v = v.edited(backslashEdits(v.Text, depth == 0))
		}
		if strings.Contains(v.Text, "+") {
			v = v.edited(plusEdits(v.Text))
		}
		if v = v.edited(encodingEdits(v.Text)); len(v.layers) == before {
			break
		}
	}
	return v
}

// Spaced puts a space wherever Latin letters or digits touch a script that a tokenizer would glue them to:
// Thai, Lao, Myanmar and Khmer, and if asked kana and Hangul.
func Spaced(text string, kanaAndHangul bool) View {
	const other, latin, unspaced = 0, 1, 2
	var edits []edit
	previous := other
	for at, r := range text {
		kind := other
		switch {
		case within(r, '0', '9', 'A', 'Z', 'a', 'z', 0xc0, 0x24f, 0xff10, 0xff19, 0xff21, 0xff3a, 0xff41, 0xff5a):
			kind = latin
		case within(r, 0xe00, 0xeff, 0x1000, 0x109f, 0x1780, 0x17ff),
			kanaAndHangul && within(r, 0x1100, 0x11ff, 0x3040, 0x30ff, 0x3130, 0x318f, 0xac00, 0xd7af, 0xff66, 0xff9f):
			kind = unspaced
		}
		if kind+previous == latin+unspaced {
			edits = append(edits, edit{at, at, " "})
		}
		previous = kind
	}
	return View{Text: text}.edited(edits)
}

// within takes the first and the last rune of each range, in order.
func within(r rune, ranges ...rune) bool {
	for at := 0; at < len(ranges) && r >= ranges[at]; at += 2 {
		if r <= ranges[at+1] {
			return true
		}
	}
	return false
}

// edited takes sorted, disjoint edits.
func (v View) edited(edits []edit) View {
	if len(edits) == 0 {
		return v
	}
	var text strings.Builder
	text.Grow(len(v.Text))
	layer, position := make([]move, len(edits)), 0
	for at, e := range edits {
		text.WriteString(v.Text[position:e.start])
		layer[at] = move{text.Len(), text.Len() + len(e.replacement), e.start, e.end}
		text.WriteString(e.replacement)
		position = e.end
	}
	text.WriteString(v.Text[position:])
	return View{text.String(), append(v.layers, layer)}
}

// Original returns where a stretch of the view lies in the original text. It never splits an escape.
func (v View) Original(start, end int) (int, int) {
	for depth := len(v.layers) - 1; depth >= 0; depth-- {
		start, end = moved(start, end, v.layers[depth], func(m move) move { return m })
	}
	return start, end
}

// Located returns where a stretch of the original text lies in the view.
func (v View) Located(start, end int) (int, int) {
	for _, layer := range v.layers {
		start, end = moved(start, end, layer, func(m move) move { return move{m.oldStart, m.oldEnd, m.newStart, m.newEnd} })
	}
	return start, end
}

// Widened returns a stretch of the original text, with the whole of any escape that it splits.
func (v View) Widened(start, end int) (int, int) { return v.Original(v.Located(start, end)) }

// moved takes a stretch from after a layer's edits to before them, as they are when seen through turn.
func moved(start, end int, layer []move, turn func(move) move) (int, int) {
	if at := sort.Search(len(layer), func(i int) bool { return turn(layer[i]).newStart > start }); at > 0 {
		if m := turn(layer[at-1]); start < m.newEnd {
			start = m.oldStart
		} else {
			start += m.oldEnd - m.newEnd
		}
	}
	if at := sort.Search(len(layer), func(i int) bool { return turn(layer[i]).newStart >= end }); at > 0 {
		m := turn(layer[at-1])
		end = m.oldEnd + max(end-m.newEnd, 0)
	}
	return start, end
}
