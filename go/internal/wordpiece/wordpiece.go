// Package wordpiece is a BERT tokenizer that gives the same tokens as Hugging Face's, with offsets in UTF-8 bytes.
package wordpiece

import (
	"unicode"
	"unicode/utf8"
)

// Token is one word piece.
type Token struct {
	// Start and End are UTF-8 byte offsets in the original text, End exclusive.
	Start, End int
	ID         int32
	// Continues is true for every piece of a word but the first.
	Continues bool
}

// Tokenizer is safe for concurrent use. It knows no special tokens: a literal [SEP] is ordinary text.
type Tokenizer struct {
	normalizer normalizer
	splits     []splitRule
	vocabulary map[string]int32
	unknown    int32
	prefix     string // marks a piece that continues a word
	longest    int    // bytes in the longest piece
	wordLimit  int    // a word of more runes is unknown
}

// Encode returns the tokens of text, without [CLS] or [SEP].
func (t *Tokenizer) Encode(text string) []Token {
	// Prose has about four bytes a token.
	encoder := encoder{Tokenizer: t, tokens: make([]Token, 0, len(text)/3), word: make([]char, 0, 16)}
	t.normalizer.each(text, encoder.add)
	encoder.endWord()
	return encoder.tokens
}

// encoder holds the state of one call to Encode.
type encoder struct {
	*Tokenizer
	tokens []Token
	word   []char
	key    []byte
}

// add is BertPreTokenizer: white space ends a word, and a punctuation mark is a word of its own.
func (e *encoder) add(c char) {
	switch {
	case unicode.IsSpace(c.r):
		e.endWord()
	case punctuation.has(c.r):
		e.endWord()
		e.word = append(e.word, c)
		e.endWord()
	default:
		e.word = append(e.word, c)
	}
}

func (e *encoder) endWord() {
	e.split(e.word, e.splits)
	e.word = e.word[:0]
}

// split cuts the word by each rule in turn, keeping both the matches and what lies between them.
func (e *encoder) split(word []char, rules []splitRule) {
	if len(rules) == 0 {
		e.addPieces(word)
		return
	}
	for len(word) > 0 {
		length := rules[0].firstPart(word)
		e.split(word[:length], rules[1:])
		word = word[length:]
	}
}

// addPieces is WordPiece: the longest known piece each time, or one unknown token for the whole word.
func (e *encoder) addPieces(word []char) {
	before := len(e.tokens)
	for at := 0; at < len(word); {
		var id int32
		length := 0
		if len(word) <= e.wordLimit {
			id, length = e.longestPiece(word[at:], at > 0)
		}
		if length == 0 {
			e.tokens = append(e.tokens[:before], Token{Start: word[0].start, End: word[len(word)-1].end, ID: e.unknown})
			return
		}
		e.tokens = append(e.tokens, Token{word[at].start, word[at+length-1].end, id, at > 0})
		at += length
	}
}

// longestPiece returns the piece that rest starts with and its length in runes, which is 0 if there is none.
func (e *encoder) longestPiece(rest []char, continues bool) (id int32, length int) {
	e.key = e.key[:0]
	if continues {
		e.key = append(e.key, e.prefix...)
	}
	for ; length < len(rest) && len(e.key) < e.longest; length++ {
		e.key = utf8.AppendRune(e.key, rest[length].r)
	}
	for ; length > 0; length-- {
		if id, ok := e.vocabulary[string(e.key)]; ok {
			return id, length
		}
		e.key = e.key[:len(e.key)-utf8.RuneLen(rest[length-1].r)]
	}
	return 0, 0
}
