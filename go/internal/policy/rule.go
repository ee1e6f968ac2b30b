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
	name, label                                string
	labels                                     []string // of the spans that a harmless value clears
	pattern                                    *regexp.Regexp
	groups                                     []int // the first of these that took part is the value
	needs                                      []string
	run                                        int
	multiline, unlessPath                      bool
	require, unless, unlessBefore, unlessAfter *regexp.Regexp
	check                                      func(value string) (length int)
}

// find appends the rule's values to found. lower is lowered(text).
func (r *rule) find(found []Span, text, lower string) []Span {
	for _, place := range r.places(text, lower) {
		for _, match := range r.pattern.FindAllStringSubmatchIndex(text[place[0]:place[1]], -1) {
			if at := slices.IndexFunc(r.groups, func(group int) bool { return match[2*group] >= 0 }); at >= 0 {
				match = match[2*r.groups[at]:]
			}
			start, end := place[0]+match[0], place[0]+match[1]
			if r.check != nil {
				end = start + r.check(text[start:end])
			}
			if start < end && r.accepts(text, start, end) {
				found = append(found, Span{Start: start, End: end, Label: r.label, Confidence: 1, Rule: r.name})
			}
		}
	}
	return found
}

// places returns the start and the end of each stretch in which the pattern can match.
func (r *rule) places(text, lower string) (lines [][2]int) {
	if r.multiline {
		if len(r.needs) == 0 || slices.ContainsFunc(r.needs, func(word string) bool { return strings.Contains(lower, word) }) {
			return [][2]int{{0, len(lower)}}
		}
		return linesWithRun(lower, r.run)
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

// linesWithRun returns each group of lines that have so many characters of a key in a row, with the line after it.
func linesWithRun(lower string, run int) (groups [][2]int) {
	if run == 0 {
		return nil
	}
	start, length, found, foundAbove := 0, 0, false, false
	for at := 0; at <= len(lower); at++ {
		if at < len(lower) && lower[at] != '\n' {
			if b := lower[at]; 'a' <= b && b <= 'z' || '-' <= b && b <= '9' || b == '_' || b == '+' || b == '~' {
				length++
				found = found || length == run
			} else {
				length = 0
			}
			continue
		}
		if foundAbove {
			groups[len(groups)-1][1] = at
		} else if found {
			groups = append(groups, [2]int{start, at})
		}
		start, length, found, foundAbove = at+1, 0, false, found
	}
	return groups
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
