package tokenizer

import (
	"slices"
	"sort"
)

// Stretch says that tokens [Start, Stop) are read and decoded apart from all others.
type Stretch struct{ Start, Stop int }

// Window says that tokens [Start, End) go through the model together, and that [KeepStart, KeepEnd) take their
// emissions from it.
type Window struct{ Start, End, KeepStart, KeepEnd int }

// Windowing cuts a long text into stretches that are read and decoded apart, and those into windows.
type Windowing struct {
	Size       int // with [CLS] and [SEP]
	Overlap    int
	Paragraphs *Paragraphs // if nil, a whole text is one stretch
}

// Stretches each fill most of one window where they can, and end with a line or a sentence. They then need no overlap.
func (w Windowing) Stretches(text string, tokens []Token) (all []Stretch) {
	if w.Paragraphs == nil {
		return []Stretch{{0, len(tokens)}}
	}
	body, breaks, start := w.Size-2, w.breaks(text, tokens), 0
	for _, stop := range append(w.Paragraphs.cuts(tokens), len(tokens)) {
		for stop-start > body {
			cut := cutAfter(tokens, breaks, start, body)
			if cut >= stop {
				break
			}
			all, start = append(all, Stretch{start, cut}), cut
		}
		all, start = append(all, Stretch{start, stop}), stop
	}
	return all
}

// breaks returns the tokens that open a line or a sentence, unless what comes before announces them.
func (w Windowing) breaks(text string, tokens []Token) (breaks []int) {
	last := -1 // the latest token that is no line break
	for at, token := range tokens {
		if int(token.ID) == *w.Paragraphs.LineBreak {
			continue
		}
		if last >= 0 && !slices.Contains(w.Paragraphs.LeadIns, int(tokens[last].ID)) {
			for place := int(tokens[at-1].Start) + 1; place <= int(token.Start); place++ {
				if text[place-1] == '\n' || opensSentence(text, place) {
					breaks = append(breaks, at)
					break
				}
			}
		}
		last = at
	}
	return breaks
}

// opensSentence wants four small letters before the full stop, which rules out "Mr." and "Blvd.".
func opensSentence(text string, at int) bool {
	if at < 6 || text[at-1] != ' ' || text[at] < 'A' || text[at] > 'Z' {
		return false
	}
	for _, letter := range []byte(text[at-6 : at-2]) {
		if letter < 'a' || letter > 'z' {
			return false
		}
	}
	return text[at-2] == '.' || text[at-2] == '!' || text[at-2] == '?'
}

// cutAfter returns the break of the highest rank in a window's second half or, if that has none, the next break.
//
// The rank depends only on the tokens nearby. So after an edit the cuts soon fall where they did before, and the cache
// knows the stretches that follow.
func cutAfter(tokens []Token, breaks []int, start, body int) int {
	later := breaks[sort.SearchInts(breaks, start+body/2+1):]
	if len(later) == 0 {
		return len(tokens)
	}
	cut, highest := later[0], uint32(0)
	for _, at := range later[:sort.SearchInts(later, start+body+1)] {
		rank := uint32(2166136261) // FNV-1a, with a token id in place of each byte
		for _, token := range tokens[max(at-6, 0):min(at+2, len(tokens))] {
			rank = (rank ^ uint32(token.ID)) * 16777619
		}
		if rank >= highest {
			cut, highest = at, rank
		}
	}
	return cut
}

// Windows keeps each token of a stretch once: neighbours divide their overlap at its midpoint.
func (w Windowing) Windows(s Stretch) (all []Window) {
	for start, kept := s.Start, s.Start; kept < s.Stop; {
		end := min(start+w.Size-2, s.Stop)
		keepEnd := end
		if end < s.Stop {
			keepEnd -= w.Overlap / 2
		}
		all = append(all, Window{start, end, kept, keepEnd})
		start, kept = end-w.Overlap, keepEnd
	}
	return all
}

// Paragraphs says, in token ids, where a text parts into stretches that the model reads apart. A paragraph that is
// shorter than Shortest, or ends in one of LeadIns, may be the cue for the next one, and stays with it.
type Paragraphs struct {
	LineBreak *int  `json:"line_break"`
	LeadIns   []int `json:"lead_ins"`
	Shortest  *int
}

// cuts returns the first token of each paragraph that is read apart from the one before.
func (p *Paragraphs) cuts(tokens []Token) (cuts []int) {
	start, end := 0, 0 // of the current paragraph, without the line breaks after it
	for at, token := range tokens {
		if int(token.ID) == *p.LineBreak {
			continue
		}
		if at-end >= 2 {
			if end-start >= *p.Shortest && !slices.Contains(p.LeadIns, int(tokens[end-1].ID)) {
				cuts = append(cuts, at)
			}
			start = at
		}
		end = at + 1
	}
	return cuts
}
