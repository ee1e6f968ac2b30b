package masking

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// A model that copies a placeholder into a string of JavaScript, a shell or XML cannot escape what it does not see, and
// we cannot know which language it writes. So in an exact conversation those characters stay visible, and the model
// escapes them itself.

// A piece of this many characters tells of its value, and is a value of its own.
const tellingLength = 5

// A line break comes with what a tool puts around the lines of a key: commas, line numbers, the marks of a diff.
var visible = regexp.MustCompile(
	` ?(?:[,+]?(?:\r?\n|\\+n)[ \t]*(?:[0-9]{1,6}(?:\t|\\+t|→|[|:]))?[-+>#| ]*` +
		`|\\+[rtux]?|&(?:amp|lt|gt|quot|apos);` +
		`|['"\x60$%&<>{}\x00-\x1f\x7f]) ?`)

func isEscapable(r rune) bool {
	switch r {
	case '\'', '"', '`', '\\', '$', '%', '&', '<', '>', '{', '}', 0x7f:
		return true
	}
	return r < ' '
}

// piecesOf returns the stretches that may be hidden. A value with none is hidden whole, since it would otherwise leak whole.
func piecesOf(entity Entity) (pieces []Entity) {
	if !strings.ContainsFunc(entity.Text, isEscapable) {
		return []Entity{entity}
	}
	start, last := 0, []int{len(entity.Text), len(entity.Text)}
	for _, gap := range append(visible.FindAllStringIndex(entity.Text, -1), last) {
		if start < gap[0] {
			piece := entity
			piece.Text, piece.Start, piece.End = entity.Text[start:gap[0]], entity.Start+start, entity.Start+gap[0]
			pieces = append(pieces, piece)
		}
		start = gap[1]
	}
	if pieces == nil {
		return []Entity{entity}
	}
	return pieces
}

func isTelling(piece Entity) bool { return utf8.RuneCountInString(piece.Text) >= tellingLength }

// identitiesOf names a short piece after its place in the value. Named after its text, \u0410\u043d would be a cipher.
func identitiesOf(pieces []Entity) []string {
	identities := make([]string, len(pieces))
	for at, piece := range pieces {
		identities[at] = piece.Text
	}
	if len(pieces) == 1 {
		return identities
	}
	value := sha256.Sum256([]byte(strings.Join(identities, "\n")))
	for at, piece := range pieces {
		if !isTelling(piece) {
			identities[at] = fmt.Sprintf("%x:%d", value, at)
		}
	}
	return identities
}
