package policy

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// These check what a pattern cannot. Each gives the length of the start of the value that passes, or 0.

const cardDigits = 16

// luhnLength allows for a short group that the pattern took after a card's number, such as its month.
func luhnLength(value string) int {
	total, digits := 0, 0
	for _, b := range slices.Backward([]byte(value)) {
		if '0' <= b && b <= '9' {
			product := int(b-'0') * (1 + digits%2)
			total, digits = total+product/10+product%10, digits+1
		}
	}
	switch {
	case total%10 == 0:
		return len(value)
	case digits > cardDigits:
		return luhnLength(value[:max(strings.LastIndexByte(value, ' '), 0)])
	}
	return 0
}

var ibanGroup = regexp.MustCompile(`[A-Z0-9]+`)

// ibanLength allows for words that the pattern took after the number, such as BIC. lengths has each country's.
func ibanLength(lengths map[string]int, value string) int {
	compact := ""
	for _, group := range ibanGroup.FindAllStringIndex(value, -1) {
		if compact += value[group[0]:group[1]]; len(compact) == lengths[value[:2]] && mod97(compact[4:]+compact[:4]) == 1 {
			return group[1]
		}
	}
	return 0
}

// mod97 reads A to Z as 10 to 35.
func mod97(number string) (remainder int) {
	for _, r := range number {
		if r <= '9' {
			remainder = (10*remainder + int(r-'0')) % 97
		} else {
			remainder = (100*remainder + int(r-'A') + 10) % 97
		}
	}
	return remainder
}

// How much each pair of neighbouring characters speaks for chance, and how much a random stretch must gather.
const (
	commonPair, rarePair, newWord, letterAndDigit, separator = -2, 4, 1, 3, -2
	randomEnough                                             = 20
)

// randomLength passes an ASCII value if some stretch of it is unlike words, numbers and the names that code makes of them.
func randomLength(commonPairs map[string]bool, value string) int {
	score := 0
	for at := 1; at < len(value); at++ {
		if score = max(score+pairScore(commonPairs, value[at-1:at+1]), 0); score >= randomEnough {
			return len(value)
		}
	}
	return 0
}

func pairScore(commonPairs map[string]bool, pair string) int {
	first, second := rune(pair[0]), rune(pair[1])
	switch {
	case !letters.has(first) || !letters.has(second):
		return separator
	case unicode.IsDigit(first) && unicode.IsDigit(second):
		return 0
	case unicode.IsDigit(first) || unicode.IsDigit(second):
		return letterAndDigit
	case unicode.IsLower(first) && unicode.IsUpper(second):
		return newWord
	case commonPairs[strings.ToLower(pair)]:
		return commonPair
	}
	return rarePair
}
