package policy

import (
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/piicrf/piicrf/go/internal/text/view"
)

const (
	edges                                 = " ,:;{}[]"
	lineGroup, quoteGroup, delimiterGroup = 2, 4, 6 // where a match of boundary has each group's start
)

var (
	// The values of these types may hold any punctuation.
	freeForm = []string{"PASSWORD", "SECURITYTOKEN", "URL"}
	boundary = regexp.MustCompile(
		`([\r\n]+[-+> ]*)|\t| \|+ ?|</[A-Za-z][A-Za-z0-9:_-]*>(?:<[A-Za-z][A-Za-z0-9:_-]*>)?|<br ?/?>` +
			`|("(?:[ ,:;{}\[\]()=<>]+"?|$)|(?:^|[ ,:;{\[(=>])")|([|,;])`)
	// What a span has run into on a later line: a key, and no more of the value.
	key           = regexp.MustCompile(`^(?:export )?(?:([A-Za-z_][A-Za-z_.]{0,63} ?=)(?:[^=\r\n]|$)|([A-Za-z]{1,32}_[A-Za-z_]{1,64}: ))`)
	wrappedStreet = regexp.MustCompile(`^[A-Za-z]+(?: [A-Za-z]+)*\r?\n[A-Za-z]+(?: [A-Za-z]+)*\.?$`)
	wrappedLine   = regexp.MustCompile(`[^\n\t|=:;]{40}$`)
)

// Cut makes the model's spans in a readable text stop at the ends of lines and cells.
func Cut(text string, spans []Span) (cut []Span) {
	var inRows map[int]bool
	cut = slices.Grow(cut, len(spans))
	for _, span := range spans {
		value := span.in(text)
		if span.Label == "STREET" && wrappedStreet.MatchString(value) &&
			wrappedLine.MatchString(before(text, span.Start+strings.IndexByte(value, '\n'))) {
			cut = append(cut, span)
			continue
		}
		boundaries := slices.DeleteFunc(boundary.FindAllStringSubmatchIndex(value, -1), func(match []int) bool {
			if match[delimiterGroup] < 0 {
				return false
			}
			if value[match[0]] != '|' && strings.HasPrefix(value[match[1]:], " ") {
				return true
			}
			if !slices.Contains(freeForm, span.Label) {
				return false
			}
			if inRows == nil {
				inRows = rowDelimiters(text)
			}
			return !inRows[span.Start+match[0]]
		})
		if len(boundaries) == 0 {
			cut = append(cut, span)
			continue
		}
		var previous []int
		for _, next := range append(boundaries, []int{len(value)}) {
			first, last := span.Start, span.Start+next[0]
			if previous != nil {
				first += previous[1]
				if match := key.FindStringSubmatchIndex(text[first:]); previous[lineGroup] >= 0 && match != nil {
					first += max(match[3], match[5])
				}
			}
			isKey := previous != nil && previous[quoteGroup] > 0 && strings.HasPrefix(text[last:], `":`)
			if rest := strings.TrimLeft(text[min(first, last):last], edges); !isKey && hasWord(rest) {
				cut = append(cut, span.at(last-len(rest), last-len(rest)+len(strings.TrimRight(rest, edges))))
			}
			previous = next
		}
	}
	return cut
}

// rowDelimiters returns the places of the delimiters that a line has as many of as a neighbour does.
func rowDelimiters(text string) map[int]bool {
	lines, places, start := strings.Split("\n"+text+"\n", "\n"), map[int]bool{}, 0
	for number, line := range lines[1 : len(lines)-1] {
		for _, delimiter := range []string{",", ";", "|"} {
			count := strings.Count(line, delimiter)
			if count == strings.Count(lines[number], delimiter) || count == strings.Count(lines[number+2], delimiter) {
				for at := range len(line) {
					if line[at] == delimiter[0] {
						places[start+at] = true
					}
				}
			}
		}
		start += len(line) + 1
	}
	return places
}

// fitJSON makes each span part of one string, or a whole number, where the text is JSON. The results may overlap.
func fitJSON(text string, spans []Span) (fitted []Span) {
	if len(spans) == 0 {
		return nil
	}
	syntax := view.JSONSyntax(text)
	if len(syntax) == 0 {
		return spans
	}
	for _, span := range spans {
		fitted = appendFitted(fitted, text, syntax, span)
	}
	return fitted
}

// FitJSON is fitJSON for entities.
func FitJSON(text string, entities []Entity) (fitted []Entity) {
	syntax := view.JSONSyntax(text)
	for _, entity := range entities {
		for _, part := range appendFitted(nil, text, syntax, Span{Start: entity.Start, End: entity.End}) {
			entity.Text, entity.Start, entity.End = part.in(text), part.Start, part.End
			fitted = append(fitted, entity)
		}
	}
	return fitted
}

func appendFitted(fitted []Span, text string, syntax []view.Syntax, span Span) []Span {
	first := sort.Search(len(syntax), func(at int) bool { return syntax[at].End > span.Start })
	at, position := first, span.Start
	for ; at < len(syntax) && syntax[at].Start < span.End; at++ {
		part := syntax[at]
		if position < part.Start && hasWord(text[position:part.Start]) {
			fitted = append(fitted, span.at(position, part.Start))
		}
		if part.Quote != "" {
			fitted = append(fitted, span.at(part.Start, part.End))
		}
		position = part.End
	}
	if at == first || position < span.End && hasWord(text[position:span.End]) {
		fitted = append(fitted, span.at(position, span.End))
	}
	return fitted
}
