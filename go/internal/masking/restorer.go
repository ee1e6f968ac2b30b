package masking

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var (
	// In the place of a JSON number a placeholder has quotes, escaped as deep as that JSON is nested in strings.
	quotes       = []string{`"`, `\"`, `\\\"`, `\\\\\\\"`}
	quotedKey    = regexp.MustCompile(`^\\*"(\[[^\[\]]+\])\\*"$`)
	bracketedKey = regexp.MustCompile(`^\[[^\[\]]+\]$`)
	keyedKey     = regexp.MustCompile(`^\[.+_[0-9a-f]{8}\]$`)
)

// Restorer puts a mapping's values back into a language model's answers, whole or as they stream. Besides [EMAIL_1] it
// takes Markdown's \[EMAIL_1\] and [EMAIL\_1]. A keyed placeholder cannot be anything else, so it is also taken
// without brackets, in any letter case and percent-encoded. It is safe for use from any number of goroutines.
type Restorer struct{ text, json func() *index }

// spelling is a way in which a placeholder may be written.
type spelling struct {
	written, value     string
	anyCase, wholeWord bool
	lower              string // written, once it is in an index
}

// index holds spellings sorted by their text in lower case.
type index struct {
	spellings  []spelling
	firstBytes [256]bool
}

// NewRestorer takes the mapping of a [Conversation] or a [Redaction], as it is now.
func NewRestorer(mapping map[string]string) *Restorer {
	var all []spelling
	for key := range mapping {
		all = append(all, spellingsOf(key, mapping)...)
	}
	return &Restorer{
		text: sync.OnceValue(func() *index { return newIndex(all, strings.Clone) }),
		json: sync.OnceValue(func() *index { return newIndex(all, escapeJSON) }),
	}
}

func spellingsOf(key string, mapping map[string]string) (all []spelling) {
	value, keyed := mapping[key], keyedKey.MatchString(key)
	add := func(written, value string) {
		all = append(all, spelling{written: written, value: value, anyCase: keyed})
	}
	switch quoted := quotedKey.FindStringSubmatch(key); {
	case quoted != nil:
		for _, quote := range quotes {
			add(quote+quoted[1]+quote, value)
		}
	case bracketedKey.MatchString(key):
		add(key, value)
		name := key[1 : len(key)-1]
		if _, ownWord := mapping[name]; ownWord || !strings.Contains(name, "_") {
			break // a stored mapping may list a name that the text used as its own
		}
		markdown := strings.ReplaceAll(name, "_", `\_`)
		add(`\[`+name+`\]`, value)
		add(`[`+markdown+`]`, value)
		add(`\[`+markdown+`\]`, value)
		if keyed {
			add(name, value)
			add("%5B"+name+"%5D", strings.ReplaceAll(url.QueryEscape(value), "+", "%20"))
		}
	case key != "" && key != value: // a stand-in
		all = append(all, spelling{written: key, value: value, wholeWord: true})
	}
	return all
}

func newIndex(spellings []spelling, escape func(string) string) *index {
	i := &index{spellings: slices.Clone(spellings)}
	for at := range i.spellings {
		s := &i.spellings[at]
		s.written = escape(s.written)
		lower := []byte(s.written)
		for at, b := range lower {
			lower[at] = lowerASCII(b)
		}
		s.lower = string(lower)
		i.firstBytes[s.written[0]] = true
		if first := lower[0]; s.anyCase && 'a' <= first && first <= 'z' {
			i.firstBytes[first], i.firstBytes[first-'a'+'A'] = true, true
		}
	}
	slices.SortFunc(i.spellings, func(a, b spelling) int { return cmp.Compare(a.lower, b.lower) })
	return i
}

func lowerASCII(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b - 'A' + 'a'
	}
	return b
}

func escapeJSON(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return quoted.String()[1 : quoted.Len()-2]
}

// Restore restores a whole text.
func (r *Restorer) Restore(text string) string { return r.Stream().restore(text, true) }

// RestoreJSON restores a whole JSON document, such as a tool call's arguments. It escapes values inside strings.
func (r *Restorer) RestoreJSON(document string) string { return r.StreamJSON().restore(document, true) }

// Stream is Restore for a text that comes in pieces.
func (r *Restorer) Stream() *Stream { return &Stream{index: r.text()} }

// StreamJSON is RestoreJSON for a document that comes in pieces.
func (r *Restorer) StreamJSON() *Stream { return &Stream{index: r.json(), json: true} }
