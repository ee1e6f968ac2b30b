package tokenizer

import (
	"cmp"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// char is a normalized rune with the bytes of the original text that it stands for.
type char struct {
	r          rune
	start, end int32
}

// normalizer is a replacement of single runes followed by Hugging Face's BertNormalizer.
type normalizer struct {
	replace                                    map[rune][]rune
	clean, padChinese, stripAccents, lowercase bool
}

// each calls emit with the normalized runes in order. An invalid byte counts as U+FFFD, one byte wide.
func (n *normalizer) each(text string, emit func(char)) {
	next := emit
	if n.lowercase {
		next = lowering(emit)
	}
	if n.stripAccents {
		stripper := accentStripper{emit: next}
		defer stripper.flush()
		next = stripper.add
	}
	for start, end := 0, 0; start < len(text); start = end {
		r, width := utf8.DecodeRuneInString(text[start:])
		end = start + width
		if replacement, ok := n.replace[r]; ok {
			for _, r := range replacement {
				n.tidy(char{r, int32(start), int32(end)}, next)
			}
		} else {
			n.tidy(char{r, int32(start), int32(end)}, next)
		}
	}
}

func (n *normalizer) tidy(c char, next func(char)) {
	space := char{' ', c.start, c.end}
	switch {
	case n.clean && controls.has(c.r):
	case n.clean && unicode.IsSpace(c.r):
		next(space)
	case n.padChinese && chinese.has(c.r):
		next(space)
		next(c)
		next(space)
	default:
		next(c)
	}
}

func lowering(emit func(char)) func(char) {
	return func(c char) {
		if c.r == dottedCapitalI {
			emit(char{'i', c.start, c.end})
			emit(char{dotAbove, c.start, c.end})
			return
		}
		emit(char{toLower(c.r), c.start, c.end})
	}
}

// accentStripper decomposes (NFD) and drops non-spacing marks.
//
// NFD sorts each run of combining marks. The tokenizers library then hands out the original offsets by position:
// the first rune of a decomposition takes the next unused ones, and any other rune repeats the last. This does the same.
type accentStripper struct {
	emit    func(char)
	pending []decomposed
	origins []char
	origin  char
}

type decomposed struct {
	r     rune
	class uint8
	first bool
}

const firstHangul, lastHangul = '\uAC00', '\uD7A3'

func (s *accentStripper) add(c char) {
	if c.r < utf8.RuneSelf || !knownToNFD.has(c.r) {
		s.flush()
		s.pending = append(s.pending, decomposed{r: c.r, first: true})
		s.origins = append(s.origins, c)
		return
	}
	parts := string(c.r)
	if c.r >= firstHangul && c.r <= lastHangul {
		parts = norm.NFD.String(parts) // computed, so absent from the table of decompositions
	} else if table := norm.NFD.PropertiesString(parts).Decomposition(); table != nil {
		parts = string(table)
	}
	for at, r := range parts {
		class := norm.NFD.PropertiesString(parts[at:]).CCC()
		if class == 0 {
			s.flush()
		}
		s.pending = append(s.pending, decomposed{r, class, at == 0})
		if at == 0 {
			s.origins = append(s.origins, c)
		}
	}
}

func (s *accentStripper) flush() {
	if len(s.pending) > 1 {
		slices.SortStableFunc(s.pending, func(a, b decomposed) int { return cmp.Compare(a.class, b.class) })
	}
	unused := s.origins
	for _, part := range s.pending {
		if part.first {
			s.origin, unused = unused[0], unused[1:]
		}
		if !accents.has(part.r) {
			s.emit(char{part.r, s.origin.start, s.origin.end})
		}
	}
	s.pending, s.origins = s.pending[:0], s.origins[:0]
}
