package masking

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/piicrf/piicrf/go/internal/text/view"
)

// A placeholder has no bracket inside, so none can arise where text meets a placeholder.
// In the place of a JSON number it has quotes, escaped as deep as that JSON is nested in strings.
var maybeQuoted = regexp.MustCompile(`\\{0,3}"\[[^\[\]]+\]\\{0,3}"|\[[^\[\]]+\]`)

// Redaction is a text with numbered placeholders, such as [EMAIL_1], in place of its personal data.
type Redaction struct {
	Text string
	// Mapping gives the value of each placeholder. It holds personal data, as Entities does.
	Mapping map[string]string
	// Entities are what was replaced, with their offsets in the original text.
	Entities []Entity
}

// Restore puts the values back, in a redacted text or in an answer to it. It takes only exact placeholders;
// a [Restorer] also takes those that a model has altered, and works on streams.
func Restore(text string, mapping map[string]string) string {
	return maybeQuoted.ReplaceAllStringFunc(text, func(placeholder string) string {
		if value, ok := mapping[placeholder]; ok {
			return value
		}
		unquoted := strings.Trim(placeholder, `\"`)
		if value, ok := mapping[unquoted]; ok {
			return strings.Replace(placeholder, unquoted, value, 1)
		}
		return placeholder
	})
}

// redactor hands out placeholders. A placeholder's name is the part between its brackets.
type redactor struct {
	key          []byte          // nil: placeholders are numbered
	taken        map[string]bool // names that the texts use themselves
	numbers      map[string]int
	placeholders map[[2]string]string // by value and quote
	mapping      map[string]string
}

func newRedactor(texts ...string) *redactor {
	r := &redactor{nil, map[string]bool{}, map[string]int{}, map[[2]string]string{}, map[string]string{}}
	for _, text := range texts {
		r.reserveLiterals(text)
	}
	return r
}

// reserveLiterals keeps what the text has in brackets from becoming a placeholder. Where an earlier turn has that
// placeholder already, it is too late, so the literal is returned, to be masked like a value.
func (r *redactor) reserveLiterals(text string) (clashes []Entity) {
	for from := 0; ; {
		length := strings.IndexByte(text[from:], ']') + 1
		if length == 0 {
			return clashes
		}
		if open := strings.LastIndexByte(text[from:from+length], '['); open >= 0 {
			literal := text[from+open : from+length]
			r.taken[literal[1:len(literal)-1]] = true
			if _, inUse := r.mapping[literal]; inUse {
				clashes = append(clashes, Entity{Text: literal, Label: literalLabel, Start: from + open, End: from + length, Confidence: 1})
			}
		}
		from += length
	}
}

// reserveWords keeps a word such as EMAIL_1 from being read as a placeholder that has lost its brackets.
// If that placeholder is in use already, the mapping gives the word as its own value.
func (r *redactor) reserveWords(text string) {
	if strings.Contains(text, `\_`) {
		r.reserveWordsAsWritten(strings.ReplaceAll(text, `\_`, "_"))
	}
	r.reserveWordsAsWritten(text)
}

func (r *redactor) reserveWordsAsWritten(text string) {
	for start := strings.IndexByte(text, '_'); start >= 0; start = strings.IndexByte(text, '_') {
		end := start
		for start > 0 && isNameByte(text[start-1]) {
			start--
		}
		for end < len(text) && isNameByte(text[end]) {
			end++
		}
		if word := text[start:end]; strings.HasSuffix(strings.TrimRight(word, "0123456789abcdef"), "_") {
			r.taken[word] = true
			if _, inUse := r.mapping["["+word+"]"]; inUse {
				r.mapping[word] = word
			}
		}
		text = text[end:]
	}
}

func isNameByte(b byte) bool {
	return b == '_' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}

// placeholder gives a JSON number a name of its own, so that restoring can tell which quotes to take away.
func (r *redactor) placeholder(entity Entity, quote string) string {
	key := [2]string{entity.Text, quote}
	for attempt := 0; r.placeholders[key] == ""; attempt++ {
		name := r.nextName(entity, attempt)
		if _, inUse := r.mapping["["+name+"]"]; !inUse && !r.taken[name] {
			r.placeholders[key] = quote + "[" + name + "]" + quote
			r.mapping[r.placeholders[key]], r.mapping["["+name+"]"] = entity.Text, entity.Text
		}
	}
	return r.placeholders[key]
}

func (r *redactor) nextName(entity Entity, attempt int) string {
	if r.key == nil {
		r.numbers[entity.Label]++
		return fmt.Sprintf("%s_%d", entity.Label, r.numbers[entity.Label])
	}
	mac := hmac.New(sha256.New, r.key)
	fmt.Fprintf(mac, "%d:%s", attempt, entity.Text)
	return fmt.Sprintf("%s_%x", entity.Label, mac.Sum(nil)[:4])
}

func (r *redactor) redact(text string, entities []Entity) Redaction {
	if len(entities) == 0 {
		return Redaction{text, r.mapping, entities}
	}
	quotes := map[[2]int]string{}
	for _, part := range view.JSONSyntax(text) {
		if part.Quote != "" {
			quotes[[2]int{part.Start, part.End}] = part.Quote
		}
	}
	var redacted strings.Builder
	position := 0
	for _, entity := range entities {
		redacted.WriteString(text[position:entity.Start])
		redacted.WriteString(r.placeholder(entity, quotes[[2]int{entity.Start, entity.End}]))
		position = entity.End
	}
	redacted.WriteString(text[position:])
	return Redaction{redacted.String(), r.mapping, entities}
}

// Redact masks one text, given its entities.
func Redact(text string, entities []Entity) Redaction {
	return newRedactor(text).redact(text, entities)
}
