package chat

import (
	"encoding/json"
	"iter"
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
	// inOneString says that the view is value's text, and that the leaves are parts of it.
	inOneString bool
	// bare placeholders have no brackets, for a field that takes none.
	bare bool
	// unrestored text came from the provider, and still has its placeholders.
	unrestored bool
	// header is the passage's place in Options.Headers, or nil if it lies in the body.
	header *int
}

// leaf is a string or a number of a passage.
type leaf struct {
	literal    string // as JSON
	offset     int    // of the literal
	start, end int    // in the view
}

func (l leaf) isNumber() bool { return l.literal[0] != '"' }

// token is a string or a number of a document.
type token struct {
	gjson.Result
	isKey bool
	field string // the last key before it
}

// leafTest says whether a token may be masked.
type leafTest func(token) bool

// userData is for JSON in which nothing has a meaning to the provider.
func userData(token) bool { return true }

const phoneDigits = 7

// settings is for JSON that the provider may check. It keeps keys that read as a field's name, numbers that are
// shorter than a phone's, and the times and random ids with which clients mark their requests.
func settings(t token) bool {
	switch {
	case t.isKey:
		return !fieldName.MatchString(t.Str)
	case t.Type == gjson.Number:
		return len(t.Raw) >= phoneDigits && !strings.ContainsAny(t.Raw, ".eE") && !timeField.MatchString(t.field)
	}
	return !strings.HasSuffix(t.field, "id") || !randomID.MatchString(t.Str)
}

// textPassage reads a string as it is written, so that what the model copies from it comes back byte for byte.
func textPassage(value gjson.Result) *passage {
	text := decoded(value)
	return &passage{view: text, leaves: []leaf{{value.Raw, value.Index, 0, len(text)}}, value: value}
}

// quotedPassage reads a string that must stay valid JSON, if it is that.
func quotedPassage(value gjson.Result, takes leafTest) *passage {
	if !holdsJSON(value) {
		return textPassage(value)
	}
	p := documentPassage("", gjson.Result{Raw: decoded(value)}, takes)
	p.value, p.quoted = value, true
	return p
}

func holdsJSON(value gjson.Result) bool {
	return strings.ContainsAny(value.Str, "{[") && json.Valid([]byte(decoded(value)))
}

const jsonSpace = " \t\r\n"

// documentPassage reads any valid JSON value, after a prefix that names it. It stops after too many leaves.
func documentPassage(prefix string, value gjson.Result, takes leafTest) *passage {
	var view strings.Builder
	view.WriteString(prefix)
	p, document, field := &passage{value: value}, value.Raw, ""
	for at := 0; len(p.leaves) <= maxTexts; {
		gap := strings.IndexAny(document[at:], `"-0123456789`)
		if gap < 0 {
			view.WriteString(document[at:])
			break
		}
		t := token{Result: gjson.Parse(document[at+gap:]), field: field}
		t.Index = value.Index + at + gap
		text, quotes := t.Raw, ""
		if t.Type == gjson.String {
			text, quotes = decoded(t.Result), `"`
		}
		view.WriteString(document[at:at+gap] + quotes)
		at += gap + len(t.Raw)
		if t.isKey = strings.HasPrefix(strings.TrimLeft(document[at:], jsonSpace), ":"); t.isKey {
			field = text
		}
		if text != "" && takes(t) {
			p.leaves = append(p.leaves, leaf{t.Raw, t.Index, view.Len(), view.Len() + len(text)})
		} else if dataURL.MatchString(text) {
			text = "" // a file tells the detector nothing
		}
		view.WriteString(text)
		view.WriteString(quotes)
	}
	p.view = view.String()
	return p
}

func (p *passage) text(leaf int) string { return p.view[p.leaves[leaf].start:p.leaves[leaf].end] }

// share gives each leaf its part of the view's entities. It leaves out short numbers that have none: they are counts
// and indexes, which must not turn into strings because an age or a house number was the same.
func (p *passage) share(entities []piicrf.Entity) iter.Seq2[int, []piicrf.Entity] {
	return func(yield func(int, []piicrf.Entity) bool) {
		for at, l := range p.leaves {
			for len(entities) > 0 && entities[0].End <= l.start {
				entities = entities[1:]
			}
			var within []piicrf.Entity
			for _, e := range entities {
				if e.Start >= l.end {
					break
				}
				e.Start, e.End = max(e.Start, l.start)-l.start, min(e.End, l.end)-l.start
				if e.Text = p.text(at)[e.Start:e.End]; strings.TrimSpace(e.Text) != "" {
					within = append(within, e)
				}
			}
			if within == nil && l.isNumber() && len(l.literal) <= 3 {
				continue
			}
			if !yield(at, within) {
				return
			}
		}
	}
}

// byLeaf turns a passage's replacements into edits of each leaf's text.
func (p *passage) byLeaf(replaced []replacement) iter.Seq2[int, []edit] {
	return func(yield func(int, []edit) bool) {
		var edits []edit
		for at, r := range replaced {
			written := r.placeholder
			if p.bare {
				written = r.name()
			}
			edits = append(edits, edit{r.Start, r.End, written})
			if at+1 < len(replaced) && replaced[at+1].leaf == r.leaf {
				continue
			}
			if !yield(r.leaf, edits) {
				return
			}
			edits = nil
		}
	}
}

// edits returns what the replacements change in the JSON that the passage was read from.
func (p *passage) edits(replaced []replacement) (edits []edit) {
	for at, inLeaf := range p.byLeaf(replaced) {
		switch l := p.leaves[at]; {
		case p.inOneString:
			for _, e := range inLeaf {
				edits = append(edits, edit{l.start + e.start, l.start + e.end, e.text})
			}
		case l.isNumber():
			edits = append(edits, edit{l.offset, l.offset + len(l.literal), quote(string(apply(l.literal, inLeaf)))})
		default:
			edits = append(edits, intoString(l.literal, l.offset, inLeaf)...)
		}
	}
	if p.quoted || p.inOneString {
		return intoString(p.value.Raw, p.value.Index, edits)
	}
	return edits
}
