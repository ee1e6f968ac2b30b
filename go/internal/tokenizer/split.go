package tokenizer

import (
	"fmt"
	"math"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
)

// splitRule is a Split pre-tokenizer whose pattern matches from one to limit runes of a set.
type splitRule struct {
	set   runeSet
	limit int
	lead  rune // if not 0, a match takes it in where it stands just before
}

// portablePattern admits only patterns that mean the same here and in the tokenizers library's regular expressions.
var portablePattern = regexp.MustCompile(`^(\.|\[([^\\\[\]&]|\\x\{[0-9A-Fa-f]+\})+\])(\+|\{1,[1-9][0-9]*\})?$`)

func parseSplitRule(pattern string, wordStart rune) (splitRule, error) {
	if rest, ok := strings.CutPrefix(pattern, regexp.QuoteMeta(string(wordStart))+"?"); ok && wordStart != 0 {
		rule, err := parseSplitRule(rest, 0)
		if rule.lead = wordStart; err == nil && rule.set.has(wordStart) {
			err = fmt.Errorf("the Split pattern %q is not supported: its class holds the mark of a word's start", pattern)
		}
		return rule, err
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil || !portablePattern.MatchString(pattern) {
		return splitRule{}, fmt.Errorf("the Split pattern %q is not supported: "+
			"use . or a class of plain characters, with an optional + or {1,n}", pattern)
	}
	rule := splitRule{limit: 1}
	switch parsed.Op {
	case syntax.OpPlus:
		rule.limit, parsed = math.MaxInt, parsed.Sub[0]
	case syntax.OpRepeat:
		rule.limit, parsed = parsed.Max, parsed.Sub[0]
	}
	switch parsed.Op {
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL: // a word holds no line break
		rule.set = runeSet{0, unicode.MaxRune}
	case syntax.OpLiteral: // the parser's short form of a class of one rune, or of one letter's two cases
		rule.set = runeSet{parsed.Rune[0], parsed.Rune[0]}
		if other := unicode.SimpleFold(parsed.Rune[0]); parsed.Flags&syntax.FoldCase != 0 {
			low, high := min(other, parsed.Rune[0]), max(other, parsed.Rune[0])
			rule.set = runeSet{low, low, high, high}
		}
	default:
		rule.set = parsed.Rune
	}
	return rule, nil
}

// firstPart returns the length of the match that opens the word, or else of all that comes before the first match.
func (s splitRule) firstPart(word []char) int {
	lead := s.leadAt(word, 0)
	length := lead + 1
	if s.set.has(word[lead].r) {
		for length < len(word) && s.set.has(word[length].r) && length-lead < s.limit {
			length++
		}
		return length
	}
	for length < len(word) && !s.set.has(word[length+s.leadAt(word, length)].r) {
		length++
	}
	return length
}

// leadAt is 1 if a match opens with its lead at this position, and else 0.
func (s splitRule) leadAt(word []char, at int) int {
	if s.lead != 0 && word[at].r == s.lead && at+1 < len(word) && s.set.has(word[at+1].r) {
		return 1
	}
	return 0
}
