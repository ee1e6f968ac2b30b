package tokenizer

import (
	"slices"
	"sort"
	"unicode"
	"unicode/utf8"
)

// The tokenizers library mixes several Unicode versions, and none is Go's. So the character classes come from
// tables.go, which records that library's answers, and a new Go release cannot change a token.
//
//go:generate ../../../.venv/bin/python make_tables.py

// runeSet holds the first and last rune of each of its ranges, in order.
type runeSet []rune

func (s runeSet) has(r rune) bool {
	if len(s) == 0 || r < s[0] { // most text is ASCII, and most sets begin after it
		return false
	}
	at, found := slices.BinarySearch(s, r)
	return found || at%2 == 1
}

// caseRun says that every step-th rune from first to last has its small letter delta further on.
type caseRun struct{ first, last, step, delta rune }

// dottedCapitalI is the one letter whose lower case is two runes: i and dotAbove.
const dottedCapitalI, dotAbove = '\u0130', '\u0307'

func toLower(r rune) rune {
	if r < utf8.RuneSelf {
		return unicode.ToLower(r)
	}
	at := sort.Search(len(capitals), func(i int) bool { return capitals[i].last >= r })
	if at < len(capitals) {
		if run := capitals[at]; r >= run.first && (r-run.first)%run.step == 0 {
			return r + run.delta
		}
	}
	return r
}
