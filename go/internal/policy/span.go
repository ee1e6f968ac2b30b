// Package policy holds the stages after the model: it cuts spans at lines and cells, finds values by pattern, and
// judges what a policy masks. Python's piicrf.policy does the same, from the same data files.
package policy

import (
	"cmp"
	"slices"
	"sort"
	"unicode/utf8"
)

// Span is a finding, with UTF-8 byte offsets.
type Span struct {
	Start, End int
	Label      string
	Confidence float64
	Rule       string // the name of the rule that found it, or empty for the model
}

func (s Span) at(start, end int) Span {
	s.Start, s.End = start, end
	return s
}

func (s Span) in(text string) string { return text[s.Start:s.End] }

// Merge sorts findings and makes overlapping ones into one, under the label of the earliest, longest, first given.
// It overwrites found. place gives a finding's start, and where its end is kept.
func Merge[T any](found []T, place func(*T) (start int, end *int)) []T {
	var pair [2]T // pointers to the comparison's own arguments would move each of them to the heap
	slices.SortStableFunc(found, func(a, b T) int {
		pair[0], pair[1] = a, b
		aStart, aEnd := place(&pair[0])
		bStart, bEnd := place(&pair[1])
		return cmp.Or(aStart-bStart, *bEnd-*aEnd)
	})
	kept, reach := 0, new(int)
	for at := range found {
		if start, end := place(&found[at]); kept > 0 && start < *reach {
			*reach = max(*reach, *end)
		} else {
			found[kept] = found[at]
			_, reach = place(&found[kept])
			kept++
		}
	}
	return found[:kept]
}

func merge(spans []Span) []Span {
	return Merge(spans, func(s *Span) (int, *int) { return s.Start, &s.End })
}

// ranges are sorted by Start. Each one's End is the furthest end so far.
type ranges []Span

func newRanges(lists ...[]Span) ranges {
	r := slices.Concat(lists...)
	slices.SortFunc(r, func(a, b Span) int { return a.Start - b.Start })
	for at := 1; at < len(r); at++ {
		r[at].End = max(r[at].End, r[at-1].End)
	}
	return r
}

func (r ranges) after(start int) int {
	return sort.Search(len(r), func(at int) bool { return r[at].Start > start })
}

// cover reports whether one range holds all of the span.
func (r ranges) cover(span Span) bool {
	at := r.after(span.Start)
	return at > 0 && r[at-1].End >= span.End
}

// gaps returns what parts the span from the nearest range on each side, where that has at most limit code points.
func (r ranges) gaps(text string, span Span, limit int) (gaps []string) {
	at := r.after(span.Start)
	if at > 0 {
		gaps = append(gaps, text[min(r[at-1].End, span.Start):span.Start])
	}
	if at < len(r) {
		gaps = append(gaps, text[span.End:max(r[at].Start, span.End)])
	}
	return slices.DeleteFunc(gaps, func(gap string) bool { return longer(gap, limit) })
}

// longer reports whether a text has over limit code points, in a time that does not grow with the text.
func longer(text string, limit int) bool {
	return len(text) > utf8.UTFMax*limit || utf8.RuneCountInString(text) > limit
}
