package policy

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// neighbourhood is how many code points of a value's line count as before it, and as after it.
const neighbourhood = 64

// rule finds values by pattern.
type rule struct {
	label                                      string
	labels                                     []string // of the spans that a harmless value clears
	pattern                                    *regexp.Regexp
	groups                                     []int // the first of these that took part is the value
	needs                                      []string
	multiline, unlessPath                      bool
	require, unless, unlessBefore, unlessAfter *regexp.Regexp
	checksum                                   func(value string) (length int)
}

// find appends the rule's values to found. lower is lowered(text).
func (r *rule) find(found []Span, text, lower string) []Span {
	for _, place := range r.places(text, lower) {
		for _, match := range r.pattern.FindAllStringSubmatchIndex(text[place[0]:place[1]], -1) {
			if at := slices.IndexFunc(r.groups, func(group int) bool { return match[2*group] >= 0 }); at >= 0 {
				match = match[2*r.groups[at]:]
			}
			start, end := place[0]+match[0], place[0]+match[1]
			if r.checksum != nil {
				end = start + r.checksum(text[start:end])
			}
			if start < end && r.accepts(text, start, end) {
				found = append(found, Span{Start: start, End: end, Label: r.label, Confidence: 1, ByRule: true})
			}
		}
	}
	return found
}

// places returns the start and the end of each stretch in which the pattern can match.
func (r *rule) places(text, lower string) (lines [][2]int) {
	if r.multiline {
		if r.needs == nil || slices.ContainsFunc(r.needs, func(word string) bool { return strings.Contains(lower, word) }) {
			return [][2]int{{0, len(lower)}}
		}
		return nil
	}
	for _, need := range r.needs {
		word, mustEnd := strings.CutSuffix(need, "!")
		for end := 0; ; {
			offset := strings.Index(lower[end:], word)
			if offset < 0 {
				break
			}
			found := end + offset
			if end = found + len(word); mustEnd && end < len(text) && 'a' <= text[end] && text[end] <= 'z' {
				continue
			}
			rest, _, _ := strings.Cut(lower[found:], "\n")
			end = found + len(rest)
			lines = append(lines, [2]int{strings.LastIndexByte(lower[:found], '\n') + 1, end})
		}
	}
	slices.SortFunc(lines, func(a, b [2]int) int { return a[0] - b[0] })
	return slices.Compact(lines)
}

func (r *rule) accepts(text string, start, end int) bool {
	return !(r.unlessPath && strings.Contains(after(text, end), "/"+text[start:end])) &&
		(r.require == nil || r.require.MatchString(text[start:end])) &&
		(r.unless == nil || !r.unless.MatchString(text[start:end])) &&
		(r.unlessBefore == nil || !r.unlessBefore.MatchString(before(text, start))) &&
		(r.unlessAfter == nil || !r.unlessAfter.MatchString(after(text, end)))
}

func before(text string, end int) string {
	start := end
	for count := 0; count < neighbourhood && start > 0 && text[start-1] != '\n'; count++ {
		_, width := utf8.DecodeLastRuneInString(text[:start])
		start -= width
	}
	return text[start:end]
}

func after(text string, start int) string {
	end := start
	for count := 0; count < neighbourhood && end < len(text) && text[end] != '\n'; count++ {
		_, width := utf8.DecodeRuneInString(text[end:])
		end += width
	}
	return text[start:end]
}

// lowered changes only ASCII, so offsets stay.
func lowered(text string) string {
	lower := []byte(text)
	for at, b := range lower {
		if 'A' <= b && b <= 'Z' {
			lower[at] += 'a' - 'A'
		}
	}
	return string(lower)
}

// Each gives the length of the value that passes, or 0.
var checksums = map[string]func(string) int{"luhn": luhnLength, "iban": ibanLength}

func luhnLength(value string) int {
	total, factor := 0, 1
	for _, b := range slices.Backward([]byte(value)) {
		if '0' <= b && b <= '9' {
			product := int(b-'0') * factor
			total, factor = total+product/10+product%10, 3-factor
		}
	}
	if total%10 != 0 {
		return 0
	}
	return len(value)
}

// ibanLength allows for a word or two that the pattern took after the number, such as BIC.
func ibanLength(value string) int {
	for range 3 {
		if compact := strings.ReplaceAll(value, " ", ""); 15 <= len(compact) && len(compact) <= 34 {
			remainder := 0
			for _, r := range compact[4:] + compact[:4] {
				if r <= '9' {
					remainder = (10*remainder + int(r-'0')) % 97
				} else {
					remainder = (100*remainder + int(r-'A') + 10) % 97
				}
			}
			if remainder == 1 {
				return len(value)
			}
		}
		value = value[:max(strings.LastIndexByte(value, ' '), 0)]
	}
	return 0
}
