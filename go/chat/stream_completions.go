package chat

import (
	"cmp"
	"fmt"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// completionChunks is the stream of OpenAI's Chat Completions.
type completionChunks struct{ *eventStream }

// The fields of a delta, and of one of its tool calls, that hold a piece of text.
var (
	deltaTexts    = []string{"reasoning_content", "reasoning", "content", "refusal", "audio.transcript"}
	toolCallTexts = []string{"function.arguments", "custom.input"}
)

func (s completionChunks) withheld() []event { return []event{newEvent("", s.withheldBody())} }

func (s completionChunks) restore(chunk gjson.Result) (edits []edit) {
	if chunk.Get("error").Type != gjson.Null {
		s.flush(everyText)
	}
	chunk.Get("choices").ForEach(func(_, value gjson.Result) bool {
		c := choice{eventStream: s.eventStream, chunk: chunk, index: value.Get("index").Int(), ends: value.Get("finish_reason").Str != ""}
		c.restore(value.Get("delta"))
		edits = append(edits, c.edits...)
		return true
	})
	return edits
}

// choice is one choice of one chunk.
type choice struct {
	*eventStream
	chunk gjson.Result
	index int64
	ends  bool
	edits []edit
}

func (c *choice) restore(delta gjson.Result) {
	for _, path := range deltaTexts {
		c.piece(delta.Get(path), path, "", inDelta(path))
	}
	if parts := delta.Get("content"); parts.IsArray() {
		parts.ForEach(func(_, part gjson.Result) bool {
			c.piece(part.Get("text"), "content", "", func(piece string) string {
				return `{"content":[{"type":"text","text":` + quote(piece) + "}]}"
			})
			return true
		})
	}
	const legacyCall = "function_call.arguments"
	c.piece(delta.Get(legacyCall), legacyCall, cmp.Or(delta.Get("function_call.name").Str, unnamedTool), inDelta(legacyCall))

	calls := delta.Get("tool_calls")
	if calls.Get("0").Exists() && delta.Get("content").Str == "" { // clients take the text as complete now
		c.flush(func(id textID) bool { return id == textID{c.index, "content"} })
	}
	calls.ForEach(func(position, call gjson.Result) bool {
		if index := call.Get("index"); index.Type == gjson.Number {
			position = index
		}
		c.toolCall(position.Int(), call)
		return true
	})
	c.edits = c.restoreValue(c.edits, delta.Get("annotations"), place{})
	if c.ends {
		c.flush(inGroup(c.index))
		c.Finished = true
	}
}

func (c *choice) toolCall(index int64, call gjson.Result) {
	if name := cmp.Or(call.Get("function.name").Str, call.Get("custom.name").Str); name != "" {
		c.tools[index] = name
	}
	for _, path := range toolCallTexts {
		c.piece(call.Get(path), fmt.Sprint(path, index), cmp.Or(c.tools[index], unnamedTool), func(piece string) string {
			return `{"tool_calls":[` + with(fmt.Sprintf(`{"index":%d}`, index), path, quote(piece)) + "]}"
		})
	}
}

func inDelta(path string) func(piece string) string {
	return func(piece string) string { return with("{}", path, quote(piece)) }
}

// piece restores a piece of one of the choice's texts. makeDelta wraps a piece that was held back.
func (c *choice) piece(value gjson.Result, field, tool string, makeDelta func(piece string) string) {
	if value.Type != gjson.String {
		return
	}
	text := c.text(textID{c.index, field}, tool, func(piece string) event {
		choices := fmt.Sprintf(`[{"index":%d,"delta":%s,"finish_reason":null}]`, c.index, makeDelta(piece))
		data, _ := sjson.Delete(with(c.chunk.Raw, "choices", choices), "usage") // the path is valid
		return newEvent("", data)
	})
	restored := text.next(decoded(value))
	if c.ends { // an event of its own would go ahead of this one
		restored += text.flush()
	}
	c.edits = replaceString(c.edits, value, restored)
}
