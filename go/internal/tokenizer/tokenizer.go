// Package tokenizer gives the same tokens as Hugging Face's WordPiece and Unigram tokenizers, with offsets in UTF-8 bytes.
package tokenizer

import (
	"unicode"
)

// Token is one word piece.
type Token struct {
	// Start and End are UTF-8 byte offsets in the original text, End exclusive. A text may have millions of tokens,
	// so they are small.
	Start, End int32
	ID         int32
	// Continues is true if no span may start at this piece: as a rule, for every piece of a word but the first.
	Continues bool
}

// Tokenizer is safe for concurrent use. It knows no special tokens: a literal [SEP] is ordinary text.
type Tokenizer struct {
	normalizer normalizer
	preTokenizer
	model model
}

// preTokenizer cuts a text into words: at white space, and then by each of splits.
type preTokenizer struct {
	wordStart rune // put before each word, as Metaspace does; if 0, BERT's punctuation marks are words of their own
	splits    []splitRule
}

// model cuts a word into pieces.
type model interface {
	addPieces(e *encoder, word []char)
}

// Encode returns the tokens of text, without [CLS] or [SEP]. The text must be under 2 GB.
func (t *Tokenizer) Encode(text string) []Token {
	// Prose has about four bytes a token.
	encoder := encoder{Tokenizer: t, text: text, tokens: make([]Token, 0, len(text)/3), word: make([]char, 0, 16)}
	if len(text) > 1000 {
		encoder.known = map[string][]cut{}
	}
	t.normalizer.each(text, encoder.add)
	encoder.endWord()
	tokens := encoder.tokens
	// A very long run of ASCII letters and digits is cut into several words, and is still one.
	for at := 1; at < len(tokens); at++ {
		if start := tokens[at].Start; tokens[at-1].End == start && isAlphanumeric(text[start-1]) && isAlphanumeric(text[start]) {
			tokens[at].Continues = true
		}
	}
	return tokens
}

func isAlphanumeric(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}

// encoder holds the state of one call to Encode.
type encoder struct {
	*Tokenizer
	text   string
	tokens []Token
	word   []char
	key    []byte
	cuts   []cut
	known  map[string][]cut // of words that the text has had; nil for a short text
}

func (e *encoder) add(c char) {
	switch {
	case unicode.IsSpace(c.r):
		e.endWord()
	case e.wordStart != 0 && len(e.word) == 0 && c.r != e.wordStart:
		e.word = append(e.word, char{e.wordStart, c.start, c.end}, c)
	case e.wordStart == 0 && punctuation.has(c.r):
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
		e.model.addPieces(e, word)
		return
	}
	for len(word) > 0 {
		length := rules[0].firstPart(word)
		e.split(word[:length], rules[1:])
		word = word[length:]
	}
}
