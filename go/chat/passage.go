package chat

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/tidwall/gjson"
)

// passage is what the detector reads at one go: a text, or a JSON document with its strings decoded. A document is
// read whole, since a key such as "password" is often all that marks a value.
type passage struct {
	view   string
	leaves []leaf
	// The passage is made from value, or if quoted, from the document that this string holds.
	value  gjson.Result
	quoted bool
	// bare placeholders have no brackets, for a field that takes none.
	bare bool
	// unrestored text came from the provider, and still has its placeholders.
	unrestored bool
}

// leaf is a string or a number of a passage.
type leaf struct {
	literal    string // as JSON
	offset     int    // of the literal
	start, end int    // in the view
}

func (l leaf) isNumber() bool { return l.literal[0] != '"' }

// leafKinds says which of a document's keys and numbers may be masked. Its other strings always may.
type leafKinds int

const (
	userData    leafKinds = iota // all of them
	fixedKeys                    // all numbers, and keys that are no identifiers
	settings                     // those keys, and numbers as long as a phone's
	stringsOnly                  // none
)

const phoneDigits = 7

func (kinds leafKinds) takes(token gjson.Result, isKey bool) bool {
	switch {
	case isKey:
		return kinds == userData || kinds != stringsOnly && !identifier.MatchString(token.Str)
	case token.Type == gjson.String:
		return true
	case kinds == settings:
		return len(token.Raw) >= phoneDigits && !strings.ContainsAny(token.Raw, ".eE")
	}
	return kinds != stringsOnly
}

// textPassage reads a string. One that holds a JSON object or array is read as that document.
func textPassage(value gjson.Result) *passage {
	text := decoded(value)
	if start := strings.TrimLeft(text, jsonSpace); start != "" && (start[0] == '{' || start[0] == '[') && json.Valid([]byte(text)) {
		p := documentPassage("", gjson.Result{Raw: text}, userData)
		p.value, p.quoted = value, true
		return p
	}
	return &passage{view: text, leaves: []leaf{{value.Raw, value.Index, 0, len(text)}}, value: value}
}

const jsonSpace = " \t\r\n"

// documentPassage reads any valid JSON value, after a prefix that names it. It stops after too many leaves.
func documentPassage(prefix string, value gjson.Result, kinds leafKinds) *passage {
	var view strings.Builder
	view.WriteString(prefix)
	p, document := &passage{value: value}, value.Raw
	for at := 0; len(p.leaves) <= maxTexts; {
		gap := strings.IndexAny(document[at:], `"-0123456789`)
		if gap < 0 {
			view.WriteString(document[at:])
			break
		}
		token := gjson.Parse(document[at+gap:])
		text, quotes, offset := token.Raw, "", value.Index+at+gap
		if token.Type == gjson.String {
			text, quotes = decoded(token), `"`
		}
		view.WriteString(document[at:at+gap] + quotes)
		at += gap + len(token.Raw)
		if text != "" && kinds.takes(token, strings.HasPrefix(strings.TrimLeft(document[at:], jsonSpace), ":")) {
			p.leaves = append(p.leaves, leaf{token.Raw, offset, view.Len(), view.Len() + len(text)})
		}
		view.WriteString(text)
		view.WriteString(quotes)
	}
	p.view = view.String()
	return p
}

func (p *passage) text(l leaf) string { return p.view[l.start:l.end] }

// share gives each leaf its part of the view's entities. It leaves out short numbers that have none: they are counts
// and indexes, which must not turn into strings because an age or a house number was the same.
func (p *passage) share(entities []piicrf.Entity) iter.Seq2[leaf, []piicrf.Entity] {
	return func(yield func(leaf, []piicrf.Entity) bool) {
		for _, l := range p.leaves {
			for len(entities) > 0 && entities[0].End <= l.start {
				entities = entities[1:]
			}
			var within []piicrf.Entity
			for _, e := range entities {
				if e.Start >= l.end {
					break
				}
				e.Start, e.End = max(e.Start, l.start)-l.start, min(e.End, l.end)-l.start
				if e.Text = p.text(l)[e.Start:e.End]; strings.TrimSpace(e.Text) != "" {
					within = append(within, e)
				}
			}
			if (within != nil || !l.isNumber() || len(l.literal) > 3) && !yield(l, within) {
				return
			}
		}
	}
}

// edits returns what a leaf's redaction changes in the document that the leaf lies in.
func (p *passage) edits(l leaf, redaction piicrf.Redaction) []edit {
	edits := placeholders(redaction)
	if p.unrestored {
		edits = slices.DeleteFunc(edits, func(e edit) bool {
			_, isPlaceholder := redaction.Mapping[p.text(l)[e.start:e.end]]
			return isPlaceholder
		})
	}
	if p.bare {
		for at := range edits {
			edits[at].text = strings.Trim(edits[at].text, "[]")
		}
	}
	if l.isNumber() && len(edits) > 0 {
		return []edit{{l.offset, l.offset + len(l.literal), quote(redaction.Text)}}
	}
	return intoString(l.literal, l.offset, edits)
}

// lift turns the edits of the passage's leaves into edits of the request's body.
func (p *passage) lift(edits []edit) []edit {
	if !p.quoted {
		return edits
	}
	return intoString(p.value.Raw, p.value.Index, edits)
}
