package tokenizer

import "slices"

// Window says that tokens [Start, End) go through the model together, and that [KeepStart, KeepEnd) take their
// emissions from it.
type Window struct{ Start, End, KeepStart, KeepEnd int }

// Windows keeps each token once: neighbours divide their overlap at its midpoint. size counts [CLS] and [SEP].
// No window crosses a cut.
func Windows(tokenCount, size, overlap int, cuts ...int) []Window {
	var all []Window
	kept := 0
	for _, stop := range append(cuts, tokenCount) {
		for start := kept; kept < stop; {
			end := min(start+size-2, stop)
			keepEnd := end
			if end < stop {
				keepEnd -= overlap / 2
			}
			all = append(all, Window{start, end, kept, keepEnd})
			start, kept = end-overlap, keepEnd
		}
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

// Cuts returns the first token of each stretch but the first.
func (p *Paragraphs) Cuts(tokens []Token) (cuts []int) {
	if p == nil {
		return nil
	}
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
