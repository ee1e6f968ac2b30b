package masking

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"iter"
	"strings"

	"github.com/piicrf/piicrf/go/internal/policy"
)

const (
	// literalLabel is the label of text that reads like a placeholder already in use.
	literalLabel   = "LITERAL"
	hashDigits     = 8
	maxLabelLength = 64
)

// placeholders is one numbering. It never gives out a name that the texts use themselves, so that restoring is exact.
// A name is the part between a placeholder's brackets. A mark is a numbered name, or a keyed one's hexadecimal digits.
type placeholders struct {
	key             []byte // nil: placeholders are numbered
	mapping         map[string]string
	byIdentity      map[[2]string]string // and by quote
	firstNames      map[[2]string]string // by label and identity in lower case
	numbers         map[string]int
	reserved, inUse map[string]bool // marks
}

func newPlaceholders(key []byte) *placeholders {
	return &placeholders{
		key: key, mapping: map[string]string{}, byIdentity: map[[2]string]string{}, firstNames: map[[2]string]string{},
		numbers: map[string]int{}, reserved: map[string]bool{}, inUse: map[string]bool{},
	}
}

// reserve keeps what reads like a placeholder from becoming one. It returns what reads like one that is in use
// already, and so must be masked like a value.
func (p *placeholders) reserve(text string, answer bool) (clashes []Entity) {
	lookalikes := bracketed
	if p.key != nil {
		lookalikes = hashed
	}
	for _, found := range lookalikes(text) {
		if p.inUse[found.mark] {
			literal := text[found.start:found.end]
			clashes = append(clashes, Entity{Text: literal, Label: literalLabel, Start: found.start, End: found.end, Confidence: 1, Source: "rule"})
		} else if !answer || p.key == nil { // a keyed name in an answer is no coincidence, and must keep its value
			p.reserved[strings.Clone(found.mark)] = true
		}
	}
	return clashes
}

type lookalike struct {
	start, end int
	mark       string
}

// bracketed finds what reads like a numbered placeholder. That has no bracket inside, so none can arise where text
// meets a placeholder.
func bracketed(text string) (found []lookalike) {
	for from := 0; ; {
		length := strings.IndexByte(text[from:], ']')
		if length < 0 {
			return found
		}
		end := from + length
		if open := strings.LastIndexByte(text[from:end], '['); open >= 0 && strings.Contains(text[from+open:end], "_") {
			found = append(found, lookalike{from + open, end + 1, strings.ReplaceAll(text[from+open+1:end], `\`, "")})
		}
		from = end + 1
	}
}

// hashed finds what reads like a keyed placeholder, with or without its brackets.
func hashed(text string) (found []lookalike) {
	for at := 0; ; at++ {
		offset := strings.IndexByte(text[at:], '_')
		if at += offset; offset < 0 || at+1+hashDigits > len(text) {
			return found
		}
		start, end := at, at+1+hashDigits
		if strings.Trim(text[at+1:end], "0123456789abcdefABCDEF") != "" {
			continue
		}
		mark := strings.ToLower(text[at+1 : end])
		for start > max(at-maxLabelLength, 0) && isNameByte(text[start-1]) {
			start--
		}
		if strings.HasSuffix(text[:start], "[") && strings.HasPrefix(text[end:], "]") {
			start, end = start-1, end+1
		}
		found = append(found, lookalike{start, end, mark})
	}
}

func isNameByte(b byte) bool {
	return b == '_' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}

// of gives the same placeholder for the same identity, which as a rule is the entity's text.
// A JSON number gets a name of its own, so that restoring can tell which quotes to take away.
func (p *placeholders) of(entity Entity, identity, quote string) string {
	if placeholder, ok := p.byIdentity[[2]string{identity, quote}]; ok {
		return placeholder
	}
	var name string
	if p.key != nil {
		name = entity.Label + "_" + p.claim(hashes(p.key, identity))
	} else {
		name = p.claim(p.numberedNames(entity.Label, quote+policy.Fold(identity)))
	}
	// Copies, so that a long conversation keeps its values in memory, and not the texts around them.
	placeholder, value := quote+"["+name+"]"+quote, strings.Clone(entity.Text)
	p.byIdentity[[2]string{strings.Clone(identity), quote}] = placeholder
	p.mapping[placeholder], p.mapping["["+name+"]"] = value, value
	return placeholder
}

// claim takes the first free one of endless marks.
func (p *placeholders) claim(marks iter.Seq[string]) (mark string) {
	for mark = range marks {
		if !p.reserved[mark] && !p.inUse[mark] {
			break
		}
	}
	p.inUse[mark] = true
	return mark
}

// numberedNames lets the same value in another letter case keep its number: NAME_1, then NAME_1b.
func (p *placeholders) numberedNames(label, folded string) iter.Seq[string] {
	value := [2]string{label, strings.Clone(folded)}
	return func(yield func(string) bool) {
		for letter := 'b'; letter <= 'z' && p.firstNames[value] != ""; letter++ {
			if !yield(p.firstNames[value] + string(letter)) {
				return
			}
		}
		for {
			p.numbers[label]++
			p.firstNames[value] = fmt.Sprintf("%s_%d", label, p.numbers[label])
			if !yield(p.firstNames[value]) {
				return
			}
		}
	}
}

func hashes(key []byte, identity string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for attempt := 0; ; attempt++ {
			mac := hmac.New(sha256.New, key)
			fmt.Fprintf(mac, "%d:%s", attempt, identity)
			if !yield(fmt.Sprintf("%x", mac.Sum(nil)[:hashDigits/2])) {
				return
			}
		}
	}
}
