package chat

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// unnamedTool stands for the tool of a call that does not name one.
const unnamedTool = "a tool"

// HasPlaceholders is false if an answer can be passed on as it is.
func (m *Masked) HasPlaceholders() bool { return m.restorer != nil }

// Restore puts the values back into a whole answer. One that is not JSON is returned as it is. If a tool call must not
// reach the client, Restore sets Withheld and returns that error in the provider's shape.
func (m *Masked) Restore(answer []byte) []byte {
	if m.restorer == nil || !json.Valid(answer) {
		return answer
	}
	document := string(answer)
	edits := m.restoreValue(nil, gjson.Parse(document), place{})
	if m.Withheld != nil {
		return []byte(m.withheldBody())
	}
	return apply(document, edits)
}

func (m *Masked) withheldBody() string {
	return string(ErrorBody(m.api, "invalid_request_error", m.Withheld.Error()))
}

// ErrorBody returns an error in the shape that the API's clients expect. kind is the provider's word for its type.
func ErrorBody(api API, kind, message string) []byte {
	detail := fmt.Sprintf(`"type":%s,"message":%s`, quote(kind), quote("piicrf: "+message))
	if api == Messages {
		return []byte(`{"type":"error","error":{` + detail + "}}")
	}
	return []byte(`{"error":{` + detail + `,"param":null,"code":null}}`)
}

// place is where a value lies in an answer.
type place struct {
	key   string
	depth int
	tool  string // the tool whose call holds it, or empty
}

// restoreValue appends the edits for every string in the value, but for ids and for what the provider checks later.
func (m *Masked) restoreValue(edits []edit, value gjson.Result, at place) []edit {
	switch {
	case at.depth > maxDepth || at.key == "logprobs" || keptFields[at.key]:
	case value.Type == gjson.String && !keeps(at.key, value.Str) && at.key != "name":
		return replaceString(edits, value, m.restoreText(decoded(value), at.tool))
	case value.Type != gjson.JSON:
	case dataFields[at.key] != nil:
		text := m.newText(at.tool)
		text.values.stream = m.restorer.StreamJSON()
		return append(edits, replaceValue(value, text.next(value.Raw)+text.flush()))
	default:
		members := object(value.Map())
		if members.providersOwn() {
			break
		}
		inner := place{at.key, at.depth + 1, cmp.Or(at.tool, members.calledTool(at.key))}
		value.ForEach(func(name, item gjson.Result) bool {
			if name.Type == gjson.String {
				inner.key = name.Str
			}
			edits = m.restoreValue(edits, item, inner)
			return true
		})
	}
	return edits
}

func (m *Masked) restoreText(whole, tool string) string {
	text := m.newText(tool)
	return text.next(whole) + text.flush()
}

// calledTool names the tool if the object, which lies in this field, is a call of one.
func (o object) calledTool(field string) string {
	kind := o["type"].Str
	isCall := len(o) > 0 && (field == "tool_calls" || field == "function_call")
	if !isCall && !strings.HasSuffix(kind, "_call") && !strings.HasSuffix(kind, "tool_use") && kind != "mcp_approval_request" {
		return ""
	}
	return cmp.Or(o["name"].Str, o["function"].Get("name").Str, o["custom"].Get("name").Str, kind, unnamedTool)
}

func replaceString(edits []edit, value gjson.Result, text string) []edit {
	if text == decoded(value) {
		return edits
	}
	return append(edits, replaceValue(value, quote(text)))
}
