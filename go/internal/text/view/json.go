package view

import (
	"iter"
	"slices"
	"strings"
)

// scalar is a number, or what lies between a string's quotes.
type scalar struct {
	start, end int
	isNumber   bool
}

type document struct {
	start, end int
	scalars    []scalar
}

// documents gives each stretch of JSON that has a key, or that is an array on lines of its own, or a string that is
// the whole text.
func documents(text string) iter.Seq[document] {
	return func(yield func(document) bool) {
		if start := skip(text, 0, space); strings.HasPrefix(text[start:], `"`) {
			if found, _, closed := read(text, start); closed && skip(text, found.end, space) == len(text) {
				yield(found)
				return
			}
		}
		for position := 0; ; {
			offset := strings.IndexAny(text[position:], "{[")
			if offset < 0 {
				return
			}
			found, hasKey, closed := read(text, position+offset)
			if (hasKey || closed && hasOwnLines(text, found)) && !yield(found) {
				return
			}
			position = found.end
		}
	}
}

// read takes tokens until the brackets close or the text stops being JSON.
func read(text string, start int) (found document, hasKey, closed bool) {
	found = document{start: start, end: start}
	depth, previous := 0, byte(',')
	isMark := func(b byte) bool { return strings.IndexByte("{}[]:,", b) >= 0 }
	for position := start; ; {
		first := skip(text, position, space)
		if position = tokenEnd(text, first); position == first || !isMark(text[first]) && !isMark(previous) {
			break
		}
		kind := text[first]
		switch kind {
		case '"':
			found.scalars = append(found.scalars, scalar{first + 1, position - 1, false})
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case ':':
			hasKey = hasKey || previous == '"'
		case ',', 't', 'f', 'n':
		default:
			found.scalars = append(found.scalars, scalar{first, position, true})
		}
		if kind == '"' || isMark(kind) { // a number may be the start of something else, such as a date
			found.end = position
		}
		if depth == 0 {
			break
		}
		previous = kind
	}
	if last := len(found.scalars) - 1; last >= 0 && found.scalars[last].end > found.end {
		found.scalars = found.scalars[:last]
	}
	return found, hasKey, depth == 0 && found.end > start
}

// tokenEnd returns start if no JSON token begins there.
func tokenEnd(text string, start int) int {
	for _, word := range [...]string{"{", "}", "[", "]", ":", ",", "true", "false", "null"} {
		if strings.HasPrefix(text[start:], word) {
			return start + len(word)
		}
	}
	if !strings.HasPrefix(text[start:], `"`) {
		return start + len(number.FindString(text[start:]))
	}
	for at := start + 1; at < len(text) && text[at] >= ' '; at++ {
		switch rest := text[at+1:]; {
		case text[at] == '"':
			return at + 1
		case text[at] != '\\':
		case rest != "" && strings.IndexByte(`"\/bfnrt`, rest[0]) >= 0:
			at++
		case len(rest) < 5 || rest[0] != 'u' || skip(rest[:5], 1, "0123456789abcdefABCDEF") < 5:
			return start
		}
	}
	return start
}

var number = anchored(`-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?`)

const space = " \t\r\n"

// skip returns the first place from start on whose byte is not in the set.
func skip(text string, start int, set string) int {
	return len(text) - len(strings.TrimLeft(text[start:], set))
}

func hasOwnLines(text string, found document) bool {
	start, end := len(strings.TrimRight(text[:found.start], " \t\ufeff")), skip(text, found.end, " \t")
	return (start == 0 || text[start-1] == '\r' || text[start-1] == '\n') &&
		(end == len(text) || text[end] == '\r' || text[end] == '\n')
}

// Syntax is a stretch of JSON outside its strings: punctuation, or a number with the Quote that a string has there.
type Syntax struct {
	Start, End int
	Quote      string
}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// JSONSyntax returns the syntax of a text's JSON in order, with that of JSON nested in strings.
func JSONSyntax(text string) []Syntax { return jsonSyntax(text, 1) }

func jsonSyntax(text string, depth int) (all []Syntax) {
	for found := range documents(text) {
		all = slices.Grow(all, 2*len(found.scalars)+1)
		position := found.start
		for _, s := range found.scalars {
			all = append(all, Syntax{position, s.start, ""})
			position = s.end
			if content := text[s.start:s.end]; s.isNumber {
				all = append(all, Syntax{s.start, s.end, `"`})
			} else if depth < maxNesting && strings.Contains(content, `\"`) {
				value := unescaped(content)
				for _, inner := range jsonSyntax(value.Text, depth+1) {
					first, last := value.Original(inner.Start, inner.End)
					all = append(all, Syntax{s.start + first, s.start + last, quoteEscaper.Replace(inner.Quote)})
				}
			}
		}
		all = append(all, Syntax{position, found.end, ""})
	}
	return all
}

// Slot is where a value lies, and the names above it.
type Slot struct {
	Names      []string
	Start, End int
}

const maxKeys = 16 // of the keys above a value, so many of the nearest are kept

var holdsJSON = anchored(`(?:[\[ ]|\\[nrt])*\{(?: |\\[nrt])*\\"`)

// JSONSlots returns each string and number of a text's JSON under its keys, and in place of a string that holds JSON,
// its values.
func JSONSlots(text string) []Slot { return jsonSlots(text, nil, 1) }

func jsonSlots(text string, names []string, depth int) (all []Slot) {
	for found := range documents(text) {
		position, opened, keys := found.start, [][]string{names}, names
		for _, s := range found.scalars {
			for _, mark := range text[position:s.start] {
				if mark == '{' || mark == '[' {
					opened = append(opened, keys)
				} else if mark == '}' || mark == ']' {
					opened = opened[:len(opened)-1]
					keys = opened[len(opened)-1]
				}
			}
			position = s.end
			if written := text[s.start:s.end]; !s.isNumber && strings.HasPrefix(text[skip(text, s.end+1, space):], ":") {
				keys = append(slices.Clip(opened[len(opened)-1]), unescaped(written).Text)
				keys = keys[max(len(keys)-maxKeys, 0):]
			} else if depth < maxNesting && holdsJSON.MatchString(written) {
				value := unescaped(written)
				for _, inner := range jsonSlots(value.Text, keys, depth+1) {
					first, last := value.Original(inner.Start, inner.End)
					all = append(all, Slot{inner.Names, s.start + first, s.start + last})
				}
			} else if written != "" {
				all = append(all, Slot{keys, s.start, s.end})
			}
		}
	}
	return all
}

// unescaped returns the value of a JSON string.
func unescaped(content string) View {
	return View{Text: content}.edited(escapes(nil, content, 0, len(content)))
}
