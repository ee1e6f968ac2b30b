package tokenizer

// WordFlags says which tokens continue a word. So do the parts of a very long run of ASCII letters and digits,
// which the tokenizer treats as words.
func WordFlags(text string, tokens []Token) []bool {
	continues := make([]bool, len(tokens))
	for at := 1; at < len(tokens); at++ {
		start := tokens[at].Start
		continues[at] = tokens[at].Continues ||
			(tokens[at-1].End == start && isAlphanumeric(text[start-1]) && isAlphanumeric(text[start]))
	}
	return continues
}

func isAlphanumeric(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}
