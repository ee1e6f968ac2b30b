package masking

import (
	"regexp"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/piicrf/piicrf/go/internal/policy"
)

const longestEscape = len(`\u00e9`)

var endsInEscape = regexp.MustCompile(`(?:\\[nrt]|\\u[0-9a-fA-F]{4}|%[0-9a-fA-F]{2})$`)

// Stream restores one text piece by piece. However the text is cut, the results add up to the same.
type Stream struct {
	index    *index
	json     bool
	before   string // the end of what has been given out, as it came in
	held     string
	inString bool
}

// Next takes the next piece, and returns all that can be shown. It holds back only what may begin a placeholder.
func (s *Stream) Next(piece string) string { return s.restore(piece, false) }

// Flush ends the text, and returns what was held back.
func (s *Stream) Flush() string { return s.restore("", true) }

func (s *Stream) restore(piece string, last bool) string {
	var restored strings.Builder
	text, copied, at := s.before+s.held+piece, len(s.before), len(s.before)
	for at < len(text) {
		match, undecided := s.match(text, at)
		inEscape := s.inString && text[at] == '\\'
		if !last && (undecided || inEscape && at+1 == len(text)) {
			break
		}
		switch {
		case match != nil:
			restored.WriteString(text[copied:at])
			if s.inString {
				restored.WriteString(escapeJSON(match.value))
			} else {
				restored.WriteString(match.value)
			}
			at += len(match.written)
			copied = at
		case inEscape:
			at = min(at+2, len(text))
		default:
			s.inString = s.inString != (s.json && text[at] == '"')
			at++
		}
	}
	s.before, s.held = text[max(at-longestEscape, 0):at], text[at:]
	restored.WriteString(text[copied:at])
	return restored.String()
}

// match returns the longest spelling at start, and whether more text could change that.
func (s *Stream) match(text string, start int) (match *spelling, undecided bool) {
	if !s.index.firstBytes[text[start]] {
		return nil, false
	}
	candidates := s.index.spellings // those that go on as the text does, and are longer than what has been read
	for end := start + 1; end <= len(text); end++ {
		place, b := end-start-1, lowerASCII(text[end-1])
		candidates = candidates[sort.Search(len(candidates), func(at int) bool { return candidates[at].lower[place] >= b }):]
		candidates = candidates[:sort.Search(len(candidates), func(at int) bool { return candidates[at].lower[place] > b })]
		for ; len(candidates) > 0 && len(candidates[0].lower) == end-start; candidates = candidates[1:] {
			found := &candidates[0]
			if (found.anyCase || found.written == text[start:end]) && !(found.wholeWord && isInsideWord(text, start, end)) {
				match, undecided = found, found.wholeWord && !utf8.FullRuneInString(text[end:])
			}
		}
		if len(candidates) == 0 {
			return match, undecided
		}
	}
	return match, true
}

func isInsideWord(text string, start, end int) bool {
	afterEscape := endsInEscape.MatchString(text[max(start-longestEscape, 0):start])
	return betweenLetters(text, start) && !afterEscape || betweenLetters(text, end)
}

func betweenLetters(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	return before != '_' && after != '_' && policy.IsWordRune(before) && policy.IsWordRune(after)
}
