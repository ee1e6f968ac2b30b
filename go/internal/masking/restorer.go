package masking

import (
	"encoding/json"
	"slices"
	"sort"
	"strings"
	"sync"
)

// Restorer puts a mapping's values back into a language model's answers, whole or as they stream. Besides
// [EMAIL_1] it takes \[EMAIL_1\], [EMAIL\_1] and the bare word EMAIL_1, unless the conversation uses that word
// itself or the answer assigns to it. It is safe for use from any number of goroutines.
type Restorer struct{ text, json func() *spellings }

// spellings are the ways in which the placeholders may be written, sorted.
type spellings struct {
	all        []spelling
	firstBytes [256]bool
}

type spelling struct {
	written, value string
	bare           bool
}

// NewRestorer takes the mapping of a [Conversation] or a [Redaction], as it is now.
func NewRestorer(mapping map[string]string) *Restorer {
	var all []spelling
	for placeholder, value := range mapping {
		if placeholder == "" || maybeQuoted.FindString(placeholder) != placeholder {
			continue
		}
		all = append(all, spelling{placeholder, value, false})
		name := placeholder[1 : len(placeholder)-1]
		if _, ownWord := mapping[name]; !ownWord && isName(name) {
			markdown := strings.ReplaceAll(name, "_", `\_`)
			all = append(all, spelling{name, value, true}, spelling{`\[` + name + `\]`, value, false},
				spelling{"[" + markdown + "]", value, false}, spelling{`\[` + markdown + `\]`, value, false})
		}
	}
	sorted := func(escape func(string) string) func() *spellings {
		return sync.OnceValue(func() *spellings {
			s := &spellings{all: slices.Clone(all)}
			for at := range s.all {
				s.all[at].written = escape(s.all[at].written)
				s.firstBytes[s.all[at].written[0]] = true
			}
			slices.SortFunc(s.all, func(a, b spelling) int { return strings.Compare(a.written, b.written) })
			return s
		})
	}
	return &Restorer{sorted(func(written string) string { return written }), sorted(escapeJSON)}
}

// isName is true for a name that is one word, and ends as ours do.
func isName(name string) bool {
	return !slices.ContainsFunc([]byte(name), func(b byte) bool { return !isNameByte(b) }) &&
		strings.HasSuffix(strings.TrimRight(name, "0123456789abcdef"), "_")
}

func escapeJSON(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return quoted.String()[1 : quoted.Len()-2]
}

// Restore restores a whole text.
func (r *Restorer) Restore(text string) string { return r.Stream().restore(text, true) }

// RestoreJSON restores a whole JSON document, such as a tool call's arguments. It escapes values inside strings.
func (r *Restorer) RestoreJSON(document string) string { return r.StreamJSON().restore(document, true) }

// Stream is Restore for a text that comes in pieces.
func (r *Restorer) Stream() *Stream { return &Stream{spellings: r.text()} }

// StreamJSON is RestoreJSON for a document that comes in pieces.
func (r *Restorer) StreamJSON() *Stream { return &Stream{spellings: r.json(), json: true} }

// Stream restores one text piece by piece. However the text is cut, the results add up to the same.
type Stream struct {
	spellings *spellings
	json      bool
	held      string
	afterWord bool
	variables map[string]bool // bare names that the answer has assigned to
	inString  bool
	escape    int // bytes left of a JSON escape; -1 after its backslash
}

// Next takes the next piece, and returns all that can be shown. It holds back only what may begin a placeholder.
func (s *Stream) Next(piece string) string { return s.restore(s.held+piece, false) }

// Flush ends the text, and returns what was held back.
func (s *Stream) Flush() string { return s.restore(s.held, true) }

func (s *Stream) restore(text string, last bool) string {
	var restored strings.Builder
	copied, at := 0, 0
	for at < len(text) {
		if s.spellings.firstBytes[text[at]] && s.escape == 0 {
			match, undecided := s.match(text[at:], last)
			if undecided {
				break
			}
			if match != nil {
				restored.WriteString(text[copied:at])
				if s.inString {
					restored.WriteString(escapeJSON(match.value))
				} else {
					restored.WriteString(match.value)
				}
				at += len(match.written)
				copied, s.afterWord = at, match.bare
				continue
			}
		}
		s.pass(text[at])
		at++
	}
	s.held = text[at:]
	if copied == 0 {
		return text[:at]
	}
	restored.WriteString(text[copied:at])
	return restored.String()
}

// match returns the placeholder that the text starts with, or says that only more text can tell.
func (s *Stream) match(text string, last bool) (match *spelling, undecided bool) {
	if s.afterWord && isNameByte(text[0]) {
		return nil, false
	}
	candidates := s.spellings.all
	for length := 1; length <= len(text); length++ {
		start, rest := text[:length], text[length:]
		candidates = candidates[sort.Search(len(candidates), func(at int) bool { return candidates[at].written >= start }):]
		if len(candidates) == 0 || !strings.HasPrefix(candidates[0].written, start) {
			return nil, false
		}
		switch match = &candidates[0]; {
		case match.written != start:
		case !match.bare:
			return match, false
		case !last && (rest == "" || rest == " "):
			return nil, true
		case rest != "" && isNameByte(rest[0]):
		case strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, " ="):
			if s.variables == nil {
				s.variables = map[string]bool{}
			}
			s.variables[match.written] = true
			return nil, false
		case !s.variables[start]:
			return match, false
		}
	}
	return nil, !last
}

// pass notes a byte that stays as it is.
func (s *Stream) pass(b byte) {
	s.afterWord = isNameByte(b) && s.escape == 0
	switch {
	case s.escape < 0 && b == 'u':
		s.escape = 4
	case s.escape != 0:
		s.escape = max(s.escape-1, 0)
	case s.inString && b == '\\':
		s.escape = -1
	case s.json && b == '"':
		s.inString = !s.inString
	}
}
