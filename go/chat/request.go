package chat

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

const (
	maxDepth = 64
	// maxTexts bounds the memory for a request's strings and numbers, which is far more than their bytes.
	maxTexts = 250_000
)

// parser collects a request's passages, turn by turn. After the first error it does nothing.
type parser struct {
	options Options
	turns   []*turn
	texts   int
	place   string // the turn, such as messages[3]
	err     error
}

// scope is what a value's surroundings say about it.
type scope struct {
	key        string // the field that holds it, in lower case
	depth      int
	unrestored bool
}

// Parse finds the texts of a request. It needs no model.
func Parse(api API, body []byte, options Options) (*Request, error) {
	request := &Request{api: api, body: string(body)}
	if !utf8.Valid(body) || !json.Valid(body) || !gjson.Parse(request.body).IsObject() {
		return nil, refuse("the body must be one JSON object, in UTF-8")
	}
	p, root := &parser{options: options, place: "the body"}, gjson.Parse(request.body)
	top := p.members(root)
	p.refuseStoredHistory(top)
	for _, key := range history {
		p.prompt(api, key, top[key])
	}
	p.start("the body", &turn{alone: api == Embeddings})
	p.each(root, 0, func(name, value gjson.Result) {
		switch key := fold(name.Str); {
		case slices.Contains(history, key) || keptAtTop[key] && (key != "model" || value.Type == gjson.String):
		case structuredAtTop[key]:
			p.value(value, scope{key: key})
		case fileFields[key] && top.has(key) && !options.PassFiles:
			p.refuseFile()
		case key == "metadata":
			p.add(documentPassage("", value, fixedKeys))
		default:
			p.key(name)
			p.unknown(name.Raw+": ", value, settings)
		}
	})
	if p.err != nil {
		return nil, p.err
	}
	request.turns, request.Stream = p.turns, top["stream"].Bool()
	return request, nil
}

func (p *parser) refuse(format string, args ...any) {
	if p.err == nil {
		p.err = refuse(format, args...)
	}
}

const storedHistory = "%s refers to history that the provider keeps, whose placeholders the gateway no longer knows; " +
	"send the whole conversation with each request"

func (p *parser) refuseStoredHistory(top object) {
	for _, key := range []string{"previous_response_id", "conversation"} {
		if top.has(key) {
			p.refuse(storedHistory, key)
		}
	}
	if top["thread"].Get("type").Str == "continue" {
		p.refuse(storedHistory, "thread")
	}
	if top["background"].Bool() {
		p.refuse("a background response is fetched by a later request, which could not be restored; leave background out")
	}
}

func (p *parser) refuseFile() {
	p.refuse("%s has an image, audio or a file, which cannot be searched for personal data; "+
		"send its text, or start the gateway with --pass-files", p.place)
}

func (p *parser) start(place string, t *turn) { p.place, p.turns = place, append(p.turns, t) }

func (p *parser) add(passage *passage) {
	if p.texts += len(passage.leaves); p.texts > maxTexts {
		p.refuse("it has over %d strings and numbers; send fewer", maxTexts)
	} else if len(passage.leaves) > 0 && strings.TrimSpace(passage.view) != "" {
		last := p.turns[len(p.turns)-1]
		last.passages = append(last.passages, passage)
	}
}

// prompt makes a turn of each item of a field such as messages.
func (p *parser) prompt(api API, key string, value gjson.Result) {
	item := func(place string, value gjson.Result) {
		if len(p.turns) > maxTexts {
			p.refuse("it has over %d messages; send fewer", maxTexts)
		}
		if value.Type == gjson.Number || value.IsArray() {
			p.refuse("%s holds token numbers, which cannot be searched for personal data; send text "+
				"(in LangChain, set check_embedding_ctx_length=False)", place)
		}
		p.start(place, &turn{alone: api == Embeddings})
		if !value.IsObject() {
			p.value(value, scope{key: key})
			return
		}
		members := p.members(value)
		p.turns[len(p.turns)-1].answer = members.fromModel()
		if kind := members["type"].Str; kind == "item_reference" || key == "input" && kind == "" && len(members) == 1 && members.has("id") {
			p.refuse(storedHistory+", and store: false", place)
		}
		p.object(value, members, scope{key: key})
	}
	if !value.IsArray() {
		item(key, value)
		return
	}
	p.each(value, 0, func(index, value gjson.Result) { item(fmt.Sprintf("%s[%d]", key, index.Int()), value) })
}

func (p *parser) each(container gjson.Result, depth int, visit func(key, value gjson.Result)) {
	if depth > maxDepth {
		p.refuse("%s is nested more than %d deep", p.place, maxDepth)
	}
	container.ForEach(func(key, value gjson.Result) bool {
		if p.err == nil {
			visit(key, value)
		}
		return p.err == nil
	})
}

// members refuses a repeated key, since the provider might read the one that did not decide what is kept.
func (p *parser) members(value gjson.Result) object {
	members := object{}
	p.each(value, 0, func(name, value gjson.Result) {
		if _, repeated := members[fold(name.Str)]; repeated || len(members) > maxTexts {
			p.refuse("%s has a key twice, perhaps in another letter case, or too many keys; give each key once", p.place)
		}
		members[fold(name.Str)] = value
	})
	return members
}

func (p *parser) key(name gjson.Result) {
	if !identifier.MatchString(name.Str) {
		p.add(documentPassage("", name, stringsOnly))
	}
}

// unknown searches the whole of a value that the tables do not describe.
func (p *parser) unknown(prefix string, value gjson.Result, kinds leafKinds) {
	passage := documentPassage(prefix, value, kinds)
	if !p.options.PassFiles && slices.ContainsFunc(passage.leaves, func(l leaf) bool { return dataURL.MatchString(passage.text(l)) }) {
		p.refuseFile()
	}
	p.add(passage)
}

func (p *parser) value(value gjson.Result, s scope) {
	switch {
	case value.IsObject() && !structuredAtTop[s.key] && !structuredBelow[s.key]:
		p.unknown("", value, settings)
	case value.IsObject():
		if members := p.members(value); (s.key == "content" || s.key == "output") && !members.isPart() {
			p.unknown("", value, userData)
		} else {
			p.object(value, members, s)
		}
	case value.IsArray():
		s.depth++
		p.each(value, s.depth, func(_, item gjson.Result) { p.value(item, s) })
	case value.Type == gjson.Number && (s.key == "content" || s.key == "text" || s.key == "output"):
		p.add(documentPassage("", value, userData))
	case value.Type != gjson.String || keeps(s.key, value.Str):
	case s.key != "content" && s.key != "text" && dataURL.MatchString(value.Str) && (!p.options.PassFiles || onlyFile(value.Str)):
		if !p.options.PassFiles {
			p.refuseFile()
		}
	default:
		passage := textPassage(value)
		passage.unrestored = s.unrestored
		p.add(passage)
	}
}

func (p *parser) object(value gjson.Result, members object, s scope) {
	kind, answer := members["type"].Str, p.turns[len(p.turns)-1].answer
	if kind == "compaction" && !p.options.Keyed {
		p.refuse("%s is a compacted history, whose numbered placeholders would now stand for other values; "+
			"turn compaction off, or start the gateway with --key-file", p.place)
	}
	if answer && members.sealed() {
		return
	}
	holdsFile := members.fileField(s.key)
	if holdsFile != nil && !p.options.PassFiles {
		p.refuseFile()
	}
	p.each(value, s.depth+1, func(name, value gjson.Result) {
		key := fold(name.Str)
		inner := scope{key, s.depth + 1, s.unrestored || answer && members.providersOwn()}
		kinds, isData := dataFields[key]
		switch p.key(name); {
		case keptFields[key] || holdsFile != nil && holdsFile(key) || answer && key == "logprobs":
		case keptInMCP[key] && (kind == "mcp" || s.key == "mcp_servers"):
		case key == "definition" && (kind == "grammar" || s.key == "grammar"):
		case key == "name" && value.Type == gjson.String:
			p.name(value, members, s.key)
		case key == "variables" && value.IsObject():
			p.variables(value, inner)
		case schemaFields[key]:
			p.schema(value, inner.depth)
		case isData && value.Type != gjson.String:
			p.add(documentPassage("", value, kinds))
		default:
			p.value(value, inner)
		}
	})
}

// name keeps a tool's name. A message's name is a person's, and takes only an identifier in its place.
func (p *parser) name(value gjson.Result, members object, parent string) {
	role := members["role"].Str
	ofTool := role == "function" || role == "tool" || role == "" && (named[parent] || members.has("type"))
	if !ofTool || !identifier.MatchString(value.Str) {
		passage := documentPassage(`"name": `, value, stringsOnly)
		passage.bare = role != ""
		p.add(passage)
	}
}

// variables are a prompt's, and may have any name, even that of a setting.
func (p *parser) variables(value gjson.Result, s scope) {
	p.each(value, s.depth, func(name, value gjson.Result) {
		if value.IsObject() {
			p.value(value, s)
		} else {
			p.add(documentPassage(name.Raw+": ", value, fixedKeys))
		}
	})
}

// schema searches a JSON schema's prose and its example values, and keeps all that gives it its shape.
func (p *parser) schema(value gjson.Result, depth int) {
	if value.Type == gjson.String {
		p.add(textPassage(value))
	}
	if value.Type != gjson.JSON {
		return
	}
	p.each(value, depth, func(name, value gjson.Result) {
		switch {
		case schemaKeywords[name.Str]:
		case schemaValues[name.Str]:
			p.add(documentPassage("", value, stringsOnly))
		case schemaMaps[name.Str] && value.IsObject():
			p.each(value, depth, func(_, property gjson.Result) { p.schema(property, depth+1) })
		default:
			p.schema(value, depth+1)
		}
	})
}
