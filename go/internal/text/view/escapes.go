package view

import (
	"html"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	hex = `[0-9a-fA-F]`
	// In a form's field, a plus between words is a space. In a key or an address it is itself.
	formWord = `(?:(?:[A-Za-z.,-]|%[2C-Fc-f89ABab]` + hex + `)+|[0-9]{1,6}[A-Za-z]?(?:%2[Cc])?)`
)

var (
	escape = anchored(inUTF8(`\\x`) + `|\\u[dD][89abAB]` + hex + `{2}\\u[dD][c-fC-F]` + hex + `{2}|\\u` + hex + `{4}|\\x` +
		hex + `{2}|\\3[0-6][0-7](?:\\2[0-7]{2}){1,3}`)
	letterEscapes = map[byte]string{
		'"': `"`, '\'': "'", '\\': `\`, '/': "/", 'b': " ", 'f': "\n", 'n': "\n", 'r': "\r", 't': "\t",
	}
	// Backslashes that only look like escapes: in a Windows path, in DOMAIN\user and in LaTeX.
	literal = regexp.MustCompile(
		`(?:^|[^A-Za-z0-9\\])(?:[A-Za-z]:|\.\.?|~|%[A-Za-z]+%|Users)\\(?:[bf]|[nrt][a-z])[a-z0-9._-]*(?:[^@a-z0-9._-]|$)` +
			`|^\\\\[A-Za-z0-9.-]+\\[a-z]|^[A-Z][A-Z0-9-]+\\[a-z][a-z0-9.]+$` +
			`|(?:^|[^\\])\\(?:[bf][a-z]|(?:text[a-z]*|times|theta|tau|tan|to|top|tilde|right[a-z]*|rho|ref|rangle|nabla|neq?|nu` +
			`|notin|newcommand|newline|noindent)(?:[^A-Za-z0-9@.]|$))`)
	// No encoder writes a letter or a digit with a percent sign, and SQL's '%David%' must stay as it is.
	percent   = anchored(inUTF8("%") + `|%(?:0[9aAdD]|2` + hex + `|3[a-fA-F]|[46]0|5[b-fB-F]|7[b-eB-E])`)
	entity    = anchored(`&(?:#[0-9]{1,7}|#[xX]` + hex + `{1,6}|[A-Za-z][A-Za-z0-9]{1,9});`)
	colour    = anchored(`\x1b\[[0-9;?]{0,32}[A-Za-z]`)
	formValue = anchored(`=(?:%2[Bb])?` + formWord + `(?:\+` + formWord + `)+(?:[&"' \t\r\n]|$)`)
)

func anchored(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)`) }

// inUTF8 is the pattern for one character of several bytes, each in hexadecimal after prefix.
func inUTF8(prefix string) string {
	rest := `(?:` + prefix + `[89abAB]` + hex + `)`
	return prefix + `(?:[cdCD]` + hex + rest + `|[eE]` + hex + rest + `{2}|[fF][0-4]` + rest + `{3})`
}

// head keeps a match cheap: on a short text, regexp prepares as much as for a search of all of it.
func head(text string) string { return text[:min(len(text), 40)] }

func backslashEdits(text string, trustJSON bool) (edits []edit) {
	position := 0
	if trustJSON {
		for found := range documents(text) {
			edits = escapes(guessedEscapes(edits, text, position, found.start), text, found.start, found.end)
			position = found.end
		}
	}
	return guessedEscapes(edits, text, position, len(text))
}

// guessedEscapes is for text outside JSON, where a word's backslashes are escapes only if all of them can be.
func guessedEscapes(edits []edit, text string, start, end int) []edit {
	for ; start < end; start++ {
		stop := start
		for ; stop < end && strings.IndexByte(space+`"`, text[stop]) < 0; stop++ {
			if text[stop] == '\\' && stop+1 < end && strings.IndexByte(space, text[stop+1]) < 0 {
				stop++
			}
		}
		if left := strings.Count(text[start:stop], `\`); left > 0 {
			found := escapes(nil, text, start, stop)
			for _, e := range found {
				left -= strings.Count(text[e.start:e.end], `\`)
			}
			if left == 0 && !literal.MatchString(text[start:stop]) {
				edits = append(edits, found...)
			}
		}
		start = stop
	}
	return edits
}

func escapes(edits []edit, text string, start, end int) []edit {
	for at := start; at+1 < end; at++ {
		if text[at] == '\\' {
			if length, character := unescape(text[at:end]); length > 0 {
				edits = append(edits, edit{at, at + length, character})
				at += length - 1
			}
		}
	}
	return edits
}

// unescape reads the escape that text starts with. Its length is 0 if there is none.
func unescape(text string) (length int, character string) {
	if character, ok := letterEscapes[text[1]]; ok {
		return 2, character
	}
	if strings.HasPrefix(text, `\e[`) || strings.HasPrefix(text, `\033[`) {
		return strings.IndexByte(text, '['), "\x1b"
	}
	code := escape.FindString(head(text))
	switch {
	case code == "":
		return 0, ""
	case code[1] == 'u':
		return len(code), string(utf16.Decode(numbers[uint16](code, `\u`, 16)))
	case code[1] == '3':
		return len(code), oneCharacter(numbers[byte](code, `\`, 8))
	case len(code) == len(`\xe9`):
		return len(code), string(numbers[rune](code, `\x`, 16))
	}
	return len(code), oneCharacter(numbers[byte](code, `\x`, 16))
}

// numbers reads the number after each prefix. A pattern has checked their digits.
func numbers[Unit byte | uint16 | rune](code, prefix string, base int) (units []Unit) {
	for _, digits := range strings.Split(code, prefix)[1:] {
		number, _ := strconv.ParseUint(digits, base, 32)
		units = append(units, Unit(number))
	}
	return units
}

func oneCharacter(encoded []byte) string {
	if !utf8.Valid(encoded) {
		return "\ufffd"
	}
	return string(encoded)
}

func plusEdits(text string) (edits []edit) {
	for start := 0; start < len(text); start++ {
		if text[start] != '=' {
			continue
		}
		end := len(text)
		if length := strings.IndexAny(text[start+1:], space+`=&"'`); length >= 0 {
			end = start + 2 + length
		}
		if value := text[start:end]; strings.Contains(value, "+") && formValue.MatchString(value) {
			for at := start; at < end; at++ {
				if text[at] == '+' {
					edits = append(edits, edit{at, at + 1, " "})
				}
			}
		}
	}
	return edits
}

func encodingEdits(text string) (edits []edit) {
	for at, r := range text {
		var code, character string
		switch r {
		case '%':
			code = percent.FindString(head(text[at:]))
			character = oneCharacter(numbers[byte](code, "%", 16))
		case '&':
			code = entity.FindString(head(text[at:]))
			character = entityValue(code)
		case '\x1b':
			code = colour.FindString(head(text[at:]))
		case '\x01', '\x1f':
			code, character = string(r), "\t"
		case '\v', '\f', '\x1c', '\x1d', '\x1e', '\u0085', '\u2028', '\u2029':
			code, character = string(r), "\n"
		}
		inLast := len(edits) > 0 && at < edits[len(edits)-1].end
		if code != "" && !inLast && utf8.RuneCountInString(character) <= 1 {
			edits = append(edits, edit{at, at + len(code), character})
		}
	}
	return edits
}

func entityValue(code string) string {
	digits, isNumber := strings.CutPrefix(strings.TrimSuffix(code, ";"), "&#")
	switch {
	case !isNumber:
		return html.UnescapeString(code)
	case digits[0] == 'x' || digits[0] == 'X':
		return string(numbers[rune](digits, digits[:1], 16))
	}
	return string(numbers[rune]("#"+digits, "#", 10))
}
