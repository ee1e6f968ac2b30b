package chat

import (
	"encoding/json"
	"strings"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/tidwall/gjson"
)

// HasPlaceholders is false if an answer can be passed on as it is.
func (m *Masked) HasPlaceholders() bool { return m.restorer != nil }

// Restore puts the values back into a whole answer. One that is not JSON is returned as it is.
func (m *Masked) Restore(answer []byte) []byte {
	if m.restorer == nil || !json.Valid(answer) {
		return answer
	}
	document := string(answer)
	return apply(document, m.restoreValue(nil, gjson.Parse(document), scope{}))
}

// restoreValue appends the edits for every string in the value, but for ids and for what the provider checks later.
func (m *Masked) restoreValue(edits []edit, value gjson.Result, s scope) []edit {
	_, isData := dataFields[s.key]
	switch {
	case s.depth > maxDepth || s.key == "logprobs" || keptFields[s.key]:
	case value.Type == gjson.String && !keeps(s.key, value.Str) && s.key != "name":
		stream := textStream{restorer: m.restorer}
		text := decoded(value)
		edits = replaceString(edits, value, stream.next(text)+stream.flush())
	case value.Type != gjson.JSON:
	case isData:
		edits = append(edits, edit{value.Index, value.Index + len(value.Raw), m.restorer.RestoreJSON(value.Raw)})
	case !(object(value.Map())).providersOwn():
		value.ForEach(func(name, item gjson.Result) bool {
			inner := scope{key: s.key, depth: s.depth + 1}
			if name.Type == gjson.String {
				inner.key = name.Str
			}
			edits = m.restoreValue(edits, item, inner)
			return true
		})
	}
	return edits
}

func replaceString(edits []edit, value gjson.Result, text string) []edit {
	if text == decoded(value) {
		return edits
	}
	return append(edits, edit{value.Index, value.Index + len(value.Raw), quote(text)})
}

// textStream restores one text, as JSON if it starts as a document does. Tool arguments and structured answers do.
type textStream struct {
	restorer *piicrf.Restorer
	stream   *piicrf.Stream // nil until the start has been seen
	start    string
}

func (t *textStream) next(piece string) string {
	if t.stream != nil {
		return t.stream.Next(piece)
	}
	text := t.start + piece
	t.start = strings.TrimLeft(text, jsonSpace)
	inArray := strings.TrimLeft(t.start, "["+jsonSpace)
	switch {
	case inArray == "" && len(t.start) < maxDepth:
		return text[:len(text)-len(t.start)]
	case inArray != "" && len(t.start)-len(inArray) < maxDepth && (inArray[0] == '{' || inArray[0] == '"' && t.start[0] == '['):
		t.stream = t.restorer.StreamJSON()
	default:
		t.stream = t.restorer.Stream()
	}
	return t.stream.Next(text)
}

func (t *textStream) flush() string {
	if t.stream == nil {
		return t.start
	}
	return t.stream.Flush()
}
