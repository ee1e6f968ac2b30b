package chat

import (
	"regexp"

	"github.com/tidwall/gjson"
)

// maxLarkBytes bounds the memory for a grammar's parts. In a longer one, the names of rules are searched too.
const maxLarkBytes = 1 << 20

const escapeSyntax = `\\(?:u[0-9a-fA-F]{4}|[pPxu]\{[^}]*\}|x[0-9a-fA-F]{2}|.)`

var (
	// larkText has a group each for a string, a comment and a regular expression.
	larkText     = regexp.MustCompile(`"((?:\\.|[^"\\])*)"|//(.*)|/((?:\\.|[^/\\\n])+)/`)
	stringSyntax = regexp.MustCompile(escapeSyntax)
	regexSyntax  = regexp.MustCompile(escapeSyntax + `|\[(?:\\.|[^\]\\])*\]|\{[^}]*\}|\(\?(?:P?<\w+>|[\w-]*:?)<?[=!]?|[()|*+?^$]`)
)

// grammarPassage reads a grammar in Lark's syntax, or a regular expression. Only its literal text may be masked, and
// without brackets. A false finding in its syntax would make the provider refuse every request.
func grammarPassage(value gjson.Result, isLark bool) *passage {
	p := &passage{view: decoded(value), value: value, bare: true, inOneString: true}
	if !isLark || len(p.view) > maxLarkBytes {
		p.addLiteralText(0, len(p.view), regexSyntax)
		return p
	}
	for _, match := range larkText.FindAllStringSubmatchIndex(p.view, -1) {
		if inRegex := match[6:]; inRegex[0] >= 0 {
			p.addLiteralText(inRegex[0], inRegex[1], regexSyntax)
		} else {
			p.addLiteralText(max(match[2], match[4]), max(match[3], match[5]), stringSyntax)
		}
	}
	return p
}

// addLiteralText makes a leaf of each stretch from start to end that the syntax does not match.
func (p *passage) addLiteralText(start, end int, syntax *regexp.Regexp) {
	gaps := append(syntax.FindAllStringIndex(p.view[start:end], maxTexts), []int{end - start, end - start})
	from := start
	for _, gap := range gaps {
		if to := start + gap[0]; from < to && len(p.leaves) <= maxTexts {
			p.leaves = append(p.leaves, leaf{p.value.Raw, p.value.Index, from, to})
		}
		from = start + gap[1]
	}
}
