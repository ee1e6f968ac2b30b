package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

type wordPiece struct {
	vocabulary map[string]int32
	unknown    int32
	prefix     string // marks a piece that continues a word
	longest    int    // bytes in the longest piece
	wordLimit  int    // a word of more runes is unknown
}

func parseWordPiece(file modelFile) (*wordPiece, error) {
	w := &wordPiece{prefix: file.Prefix, wordLimit: file.WordLimit}
	if err := json.Unmarshal(file.Vocab, &w.vocabulary); err != nil {
		return nil, fmt.Errorf("vocab: %w", err)
	}
	for piece, id := range w.vocabulary {
		if id < 0 {
			return nil, fmt.Errorf("vocab: the id %d is negative", id)
		}
		w.longest = max(w.longest, len(piece))
	}
	var known bool
	if w.unknown, known = w.vocabulary[file.Unknown]; !known {
		return nil, fmt.Errorf("vocab lacks the unknown token %q", file.Unknown)
	}
	if w.wordLimit < 1 {
		return nil, errors.New("max_input_chars_per_word must be positive")
	}
	return w, nil
}

// addPieces is WordPiece: the longest known piece each time, or one unknown token for the whole word.
func (w *wordPiece) addPieces(e *encoder, word []char) {
	before := len(e.tokens)
	for at := 0; at < len(word); {
		var id int32
		length := 0
		if len(word) <= w.wordLimit {
			id, length = w.longestPiece(e, word[at:], at > 0)
		}
		if length == 0 {
			e.tokens = append(e.tokens[:before], Token{Start: word[0].start, End: word[len(word)-1].end, ID: w.unknown})
			return
		}
		e.tokens = append(e.tokens, Token{word[at].start, word[at+length-1].end, id, at > 0})
		at += length
	}
}

// longestPiece returns the piece that rest starts with and its length in runes, which is 0 if there is none.
func (w *wordPiece) longestPiece(e *encoder, rest []char, continues bool) (id int32, length int) {
	e.key = e.key[:0]
	if continues {
		e.key = append(e.key, w.prefix...)
	}
	for ; length < len(rest) && len(e.key) < w.longest; length++ {
		e.key = utf8.AppendRune(e.key, rest[length].r)
	}
	for ; length > 0; length-- {
		if id, ok := w.vocabulary[string(e.key)]; ok {
			return id, length
		}
		e.key = e.key[:len(e.key)-utf8.RuneLen(rest[length-1].r)]
	}
	return 0, 0
}
