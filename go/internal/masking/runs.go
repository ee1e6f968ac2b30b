package masking

import (
	"unicode/utf8"

	"github.com/piicrf/piicrf/go/internal/policy"
)

// runs cuts a text into ASCII digits, letters, and other single characters.
//
// In an exact conversation the model quotes values itself. There, any escapable characters in a row are one run and
// equal to any others, so that O'Hara is found in a shell's quoting too.
type runs struct{ exact bool }

type runKind int

const (
	single runKind = iota
	digits
	letters
	escapables
)

// end returns the end of the run that begins at start.
func (r runs) end(text string, start int) int {
	kind, end := r.kindAt(text, start)
	for kind != single && end < len(text) {
		nextKind, next := r.kindAt(text, end)
		if nextKind != kind {
			break
		}
		end = next
	}
	return end
}

// key is equal for equal runs.
func (r runs) key(run string) string {
	if r.exact && isEscapable(rune(run[0])) {
		return "'"
	}
	return policy.Fold(run)
}

// kindAt returns a character's kind and its end. Every request passes over its whole history here, so ASCII comes first.
func (r runs) kindAt(text string, at int) (kind runKind, end int) {
	switch b := text[at]; {
	case 'a' <= b|0x20 && b|0x20 <= 'z':
		return letters, at + 1
	case '0' <= b && b <= '9':
		return digits, at + 1
	case r.exact && isEscapable(rune(b)):
		return escapables, at + 1
	case b < utf8.RuneSelf:
		return single, at + 1
	}
	character, width := utf8.DecodeRuneInString(text[at:])
	if policy.IsWordRune(character) {
		return letters, at + width
	}
	return single, at + width
}
