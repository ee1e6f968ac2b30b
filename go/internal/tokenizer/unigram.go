package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"
)

// unknownPenalty is how much less likely than the rarest piece an unknown character is, in logarithms.
const unknownPenalty = 10

// mostKnownWords bounds the memory of one call to Encode.
const mostKnownWords = 4096

// unigram cuts a word into the pieces whose log probabilities have the largest sum.
type unigram struct {
	ids          map[string]int32
	scores       []float64
	unknown      int32
	unknownScore float64
	longest      int // runes in the longest piece
}

// cut is the best way to cut the runes before some position.
type cut struct {
	score float64
	from  int // where its last piece starts
	id    int32
}

func parseUnigram(file modelFile) (*unigram, error) {
	var pieces [][2]any
	if err := json.Unmarshal(file.Vocab, &pieces); err != nil {
		return nil, fmt.Errorf("vocab: %w", err)
	}
	if file.UnknownID == nil || *file.UnknownID < 0 || int(*file.UnknownID) >= len(pieces) || file.ByteFallback {
		return nil, errors.New("a Unigram model needs an unk_id in its vocab, and no byte_fallback")
	}
	u := &unigram{ids: make(map[string]int32, len(pieces)), scores: make([]float64, len(pieces)), unknown: *file.UnknownID}
	for id, entry := range pieces {
		piece, isText := entry[0].(string)
		score, isNumber := entry[1].(float64)
		if !isText || !isNumber {
			return nil, fmt.Errorf("vocab: entry %d is not a piece and its score", id)
		}
		u.ids[piece], u.scores[id] = int32(id), score
		u.longest = max(u.longest, utf8.RuneCountInString(piece))
	}
	u.unknownScore = slices.Min(u.scores) - unknownPenalty
	return u, nil
}

// bestCuts looks up every part of the word, so a long text remembers its first words: most of them come again.
func (u *unigram) bestCuts(e *encoder, word []char) []cut {
	e.key = e.key[:0]
	for _, c := range word {
		e.key = utf8.AppendRune(e.key, c.r)
	}
	if cuts, ok := e.known[string(e.key)]; ok {
		return cuts
	}
	if e.known == nil || len(e.known) >= mostKnownWords || len(word) > u.longest {
		return u.search(e, word)
	}
	whole := string(e.key)
	e.known[whole] = slices.Clone(u.search(e, word))
	return e.cuts
}

// search breaks ties as the tokenizers library does: the longer last piece wins.
func (u *unigram) search(e *encoder, word []char) []cut {
	e.cuts = append(e.cuts[:0], cut{})
	for range word {
		e.cuts = append(e.cuts, cut{score: math.Inf(-1)})
	}
	for from := range word {
		e.key = e.key[:0]
		for to := from + 1; to <= min(len(word), from+max(u.longest, 1)); to++ {
			e.key = utf8.AppendRune(e.key, word[to-1].r)
			next := cut{e.cuts[from].score, from, u.unknown}
			if id, known := u.ids[string(e.key)]; known {
				next.score, next.id = next.score+u.scores[id], id
			} else if to == from+1 {
				next.score += u.unknownScore
			} else {
				continue
			}
			if next.score > e.cuts[to].score {
				e.cuts[to] = next
			}
		}
	}
	return e.cuts
}

func (u *unigram) addPieces(e *encoder, word []char) {
	cuts, first := u.bestCuts(e, word), len(e.tokens)
	for to := len(word); to > 0; {
		last := cuts[to]
		for last.id == u.unknown && last.from > 0 && cuts[last.from].id == u.unknown { // unknown runs are one token
			last.from = cuts[last.from].from
		}
		e.tokens = append(e.tokens, Token{word[last.from].start, word[to-1].end, last.id, last.from > 0})
		to = last.from
	}
	slices.Reverse(e.tokens[first:])
	for at := max(first, 1); at < len(e.tokens); at++ {
		token := &e.tokens[at]
		r, _ := utf8.DecodeRuneInString(e.text[token.Start:])
		token.Continues = token.Start < e.tokens[at-1].End || token.Continues && !unspaced.has(r)
	}
}

// unspaced is UNSPACED in Python's tokens.py. In these scripts a span may start at any piece with a place of its own.
var unspaced = runeSet{
	0x0E00, 0x0EFF, 0x1000, 0x109F, 0x1780, 0x17FF, 0x3005, 0x3007, 0x3040, 0x30FA, 0x30FC, 0x30FF,
	0x3400, 0x9FFF, 0xAC00, 0xD7A3, 0xF900, 0xFAFF, 0x20000, 0x3FFFF,
}
