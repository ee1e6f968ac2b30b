package chat

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// edit replaces the bytes from start up to end.
type edit struct {
	start, end int
	text       string
}

// apply takes edits that do not overlap, in any order.
func apply(text string, edits []edit) []byte {
	slices.SortFunc(edits, func(a, b edit) int { return a.start - b.start })
	edited, position := make([]byte, 0, len(text)+8*len(edits)), 0
	for _, edit := range edits {
		edited = append(append(edited, text[position:edit.start]...), edit.text...)
		position = edit.end
	}
	return append(edited, text[position:]...)
}

// intoString turns sorted edits of a decoded string into edits of its JSON literal, which lies at offset.
// The rest of the literal keeps its escapes, so the provider sees the bytes that it wrote itself.
func intoString(literal string, offset int, edits []edit) []edit {
	raw, decoded := 1, 0
	seek := func(target int) int {
		for decoded < target {
			rawWidth, width := 1, 1
			if literal[raw] == '\\' {
				rawWidth, width = escapeWidths(literal[raw:])
			}
			raw, decoded = raw+rawWidth, decoded+width
		}
		return offset + raw
	}
	for at, e := range edits {
		quoted := quote(e.text)
		edits[at] = edit{seek(e.start), seek(e.end), quoted[1 : len(quoted)-1]}
	}
	return edits
}

// escapeWidths gives the bytes of the escape that starts the text, as it is written and as it is decoded.
func escapeWidths(text string) (written, decoded int) {
	if text[1] != 'u' {
		return 2, 1
	}
	unit := func(digits string) rune {
		number, _ := strconv.ParseUint(digits, 16, 16) // valid JSON has four digits here
		return rune(number)
	}
	first := unit(text[2:6])
	if !utf16.IsSurrogate(first) {
		return 6, utf8.RuneLen(first)
	}
	if strings.HasPrefix(text[6:], `\u`) && utf16.DecodeRune(first, unit(text[8:12])) != unicode.ReplacementChar {
		return 12, 4
	}
	return 6, utf8.RuneLen(unicode.ReplacementChar)
}

// decoded is a string's value. After half of a surrogate pair, gjson would swallow the next escape.
func decoded(value gjson.Result) (text string) {
	if len(value.Raw) == len(value.Str)+2 || !strings.Contains(value.Str, "\ufffd") {
		return value.Str
	}
	_ = json.Unmarshal([]byte(value.Raw), &text) // it is a valid string
	return text
}

func quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(quoted.String(), "\n")
}

func unquote(literal string) string { return decoded(gjson.Parse(literal)) }

// replaceValue is the edit that writes raw JSON in a value's place.
func replaceValue(value gjson.Result, raw string) edit {
	return edit{value.Index, value.Index + len(value.Raw), raw}
}

// with returns the document with a field set to raw JSON.
func with(document, path, raw string) string {
	edited, _ := sjson.SetRaw(document, path, raw) // the paths are this package's own
	return edited
}
