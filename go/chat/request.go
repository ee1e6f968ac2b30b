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
	Request
	texts int
	place string // such as messages[3]
	err   error
}

// scope is what a value's surroundings say about it.
type scope struct {
	key        string // the field that holds it, in lower case
	unrestored bool
	inResult   bool // it lies in a tool's result
}

// Parse finds the texts of a request. It needs no model.
func Parse(api API, body []byte, options Options) (*Request, error) {
	p := &parser{Request: Request{api: api, body: string(body), options: options}, place: "the body"}
	root := gjson.Parse(p.body)
	if !utf8.Valid(body) || !json.Valid(body) || !root.IsObject() {
		return nil, refuse("the body must be one JSON object, in UTF-8")
	}
	if nesting(p.body) > maxDepth {
		return nil, refuse("its fields are nested more than %d deep", maxDepth)
	}
	top := p.members(root)
	p.checkStoredHistory(top)
	for _, key := range history {
		p.prompt(key, top[key])
	}
	p.place, p.turns = "the body", append(p.turns, &turn{})
	p.each(root, func(name, value gjson.Result) { p.otherField(name, value, top) })
	for at, header := range options.Headers {
		passage := quotedPassage(gjson.Parse(quote(header)), settings)
		passage.header = &at
		p.add(passage)
	}
	if options.Note {
		p.addPlaceholderNote(root, top)
	}
	if p.err != nil {
		return nil, p.err
	}
	p.Stream = top["stream"].Bool()
	return &p.Request, nil
}

// nesting returns the greatest depth of a valid document's objects and arrays.
func nesting(document string) (deepest int) {
	depth, inString := 0, false
	for at := 0; at < len(document); at++ {
		switch b := document[at]; {
		case b == '\\':
			at++
		case b == '"':
			inString = !inString
		case inString:
		case b == '{' || b == '[':
			depth++
			deepest = max(deepest, depth)
		case b == '}' || b == ']':
			depth--
		}
	}
	return deepest
}

func (p *parser) refuse(format string, args ...any) {
	if p.err == nil {
		p.err = refuse(format, args...)
	}
}

// refuseStored refuses a field that leaves the history with the provider, unless a Memory has its values.
func (p *parser) refuseStored(field string) {
	if p.options.Memory == nil {
		p.refuse("%s refers to history that the provider keeps, whose placeholders the gateway no longer knows; "+
			"send the whole conversation with each request, and store: false", field)
	}
}

func (p *parser) checkStoredHistory(top object) {
	// A thread is refused when it is created, before a conversation comes to depend on it.
	for _, key := range []string{"previous_response_id", "conversation", "thread"} {
		if top.has(key) {
			p.refuseStored(key)
		}
	}
	if top["background"].Bool() {
		p.refuse("a background response is fetched by a later request, which could not be restored; leave background out")
	}
}

func (p *parser) turn() *turn { return p.turns[len(p.turns)-1] }

// enter goes on with the present turn, unless the speaker changes. Each input of an embedding is a turn.
func (p *parser) enter(place string, answer bool) {
	p.place = place
	if len(p.turns) == 0 || p.turn().answer != answer || p.api == Embeddings {
		p.turns = append(p.turns, &turn{answer: answer})
	}
}

func (p *parser) add(passage *passage) {
	if p.texts += len(passage.leaves); p.texts > maxTexts {
		p.refuse("it has over %d strings and numbers; send fewer", maxTexts)
	} else if len(passage.leaves) > 0 && strings.TrimSpace(passage.view) != "" {
		p.turn().passages = append(p.turn().passages, passage)
	}
}

// prompt reads a field such as messages.
func (p *parser) prompt(key string, value gjson.Result) {
	if value.IsArray() {
		p.each(value, func(index, item gjson.Result) { p.item(key, fmt.Sprintf("%s[%d]", key, index.Int()), item) })
	} else if value.Exists() {
		p.item(key, key, value)
	}
}

func (p *parser) item(key, place string, value gjson.Result) {
	if len(p.turns) > maxTexts {
		p.refuse("it has over %d messages; send fewer", maxTexts)
	}
	if value.Type == gjson.Number || value.IsArray() {
		p.refuse("%s holds token numbers, which cannot be searched for personal data; send text "+
			"(in LangChain, set check_embedding_ctx_length=False)", place)
	}
	if !value.IsObject() {
		p.enter(place, false)
		p.value(value, scope{key: key})
		return
	}
	p.place = place
	members := p.members(value)
	p.enter(place, members.fromModel())
	kind := members["type"].Str
	if kind == "item_reference" || key == "input" && len(members) == 1 && members.has("id") {
		p.refuseStored(place)
	}
	p.object(value, members, scope{key: key})
}

// otherField reads a top-level field that is no part of the prompt.
func (p *parser) otherField(name, value gjson.Result, top object) {
	switch key := fold(name.Str); {
	case slices.Contains(history, key):
	case keptAtTop[key] && (key != "model" || value.Type == gjson.String):
	case structuredAtTop[key]:
		p.value(value, scope{key: key})
	case fileFields[key] && top.has(key) && !p.options.PassFiles:
		p.refuseFile()
	case key == "metadata":
		p.aboutRequest("", value, userData)
	default:
		p.key(name)
		p.aboutRequest(name.Raw+": ", value, settings)
	}
}

func (p *parser) each(container gjson.Result, visit func(key, value gjson.Result)) {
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
	p.each(value, func(name, value gjson.Result) {
		if _, repeated := members[fold(name.Str)]; repeated || len(members) > maxTexts {
			p.refuse("%s has a key twice, perhaps in another letter case, or too many keys; give each key once", p.place)
		}
		members[fold(name.Str)] = value
	})
	return members
}

func (p *parser) key(name gjson.Result) {
	if !fieldName.MatchString(name.Str) {
		p.add(textPassage(name))
	}
}

// document searches the whole of a value that the tables do not describe.
func (p *parser) document(prefix string, value gjson.Result, takes leafTest) {
	p.add(documentPassage(prefix, value, func(t token) bool { return takes(t) && !p.takeFile(t.Result) }))
}

// aboutRequest is document for a field that describes the request. Agents put JSON into its strings, and the provider
// may parse that.
func (p *parser) aboutRequest(prefix string, value gjson.Result, takes leafTest) {
	p.document(prefix, value, func(t token) bool {
		if !holdsJSON(t.Result) {
			return takes(t)
		}
		p.add(quotedPassage(t.Result, settings))
		return false
	})
}

func (p *parser) value(value gjson.Result, s scope) {
	isText := s.key == "content" || s.key == "text"
	switch {
	case value.IsObject() && (s.key == "content" || s.key == "output"):
		p.part(value, s)
	case value.IsObject() && (structuredAtTop[s.key] || structuredBelow[s.key]):
		p.object(value, p.members(value), s)
	case value.IsObject():
		p.document("", value, settings)
	case value.IsArray():
		p.each(value, func(_, item gjson.Result) { p.value(item, s) })
	case value.Type == gjson.Number && (isText || s.key == "output"):
		p.document("", value, userData)
	case value.Type != gjson.String || keeps(s.key, value.Str):
	case s.key == "arguments":
		p.add(quotedPassage(value, userData))
	case isText || !p.takeFile(value):
		passage := textPassage(value)
		passage.unrestored = s.unrestored
		p.add(passage)
	}
}

// part reads an object in a message's content or a tool's output.
func (p *parser) part(value gjson.Result, s scope) {
	switch members := p.members(value); {
	case members.isFilePart() && !p.options.PassFiles && !p.turn().answer:
		p.leaveOutPart(value, members)
	case members.isPart(s.inResult):
		p.object(value, members, s)
	default:
		p.document("", value, userData)
	}
}

func (p *parser) object(value gjson.Result, members object, s scope) {
	kind, answer := members["type"].Str, p.turn().answer
	if compactionTypes[kind] && !p.options.Keyed {
		p.refuse("%s compacts the history, whose numbered placeholders would then stand for other values; "+
			"turn compaction off, or use keyed placeholders", p.place)
	}
	if answer && members.sealed() {
		return
	}
	holdsFile := members.fileField(s.key)
	if holdsFile != nil && !p.options.PassFiles && kind != "image_generation_call" {
		p.refuseFile()
	}
	inner := scope{unrestored: s.unrestored || answer && members.providersOwn(), inResult: s.inResult || members.isResult()}
	p.each(value, func(name, value gjson.Result) {
		p.key(name)
		inner.key = fold(name.Str)
		switch key := inner.key; {
		case keptFields[key] || holdsFile != nil && holdsFile(key) || answer && key == "logprobs":
		case keptInMCP[key] && (kind == "mcp" || s.key == "mcp_servers"):
		case key == "definition" && value.Type == gjson.String && (kind == "grammar" || s.key == "grammar"):
			p.add(grammarPassage(value, members["syntax"].Str != "regex"))
		case key == "name" && value.Type == gjson.String:
			p.name(value, members, s.key)
		case key == "variables" && value.IsObject():
			p.variables(value, inner)
		case schemaFields[key]:
			p.schema(value)
		case dataFields[key] != nil && value.Type != gjson.String:
			p.add(documentPassage("", value, dataFields[key]))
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
		passage := documentPassage(`"name": `, value, userData)
		passage.bare = role != ""
		p.add(passage)
	}
}

// variables are a prompt's, and may have any name, even that of a setting.
func (p *parser) variables(value gjson.Result, s scope) {
	p.each(value, func(name, value gjson.Result) {
		if value.IsObject() {
			p.value(value, s)
		} else {
			p.add(documentPassage(name.Raw+": ", value, userData))
		}
	})
}

// schema searches a JSON schema's prose and its example values, and keeps all that gives it its shape.
func (p *parser) schema(value gjson.Result) {
	if value.Type == gjson.String {
		p.add(textPassage(value))
	}
	if value.Type != gjson.JSON {
		return
	}
	p.each(value, func(name, value gjson.Result) {
		switch {
		case name.Str == "pattern" && value.Type == gjson.String:
			p.add(grammarPassage(value, false))
		case schemaKeywords[name.Str]:
		case schemaValues[name.Str]:
			p.add(documentPassage("", value, settings))
		case schemaMaps[name.Str] && value.IsObject():
			p.each(value, func(_, property gjson.Result) { p.schema(property) })
		default:
			p.schema(value)
		}
	})
}
