package chat

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// formats restore one event of a stream, and return the edits to its data.
var formats = map[API]func(*eventStream, gjson.Result) []edit{
	Completions: (*eventStream).completionChunk,
	Responses:   (*eventStream).responseEvent,
	Messages:    (*eventStream).messageEvent,
}

// with returns the document with a field set to raw JSON.
func with(document, path, raw string) string {
	edited, _ := sjson.SetRaw(document, path, raw) // the paths are this file's own
	return edited
}

func (s *eventStream) completionChunk(chunk gjson.Result) (edits []edit) {
	if chunk.Get("error").Type != gjson.Null {
		s.flush(everyText)
	}
	chunk.Get("choices").ForEach(func(_, choice gjson.Result) bool {
		group, delta, ends := choice.Get("index").Int(), choice.Get("delta"), choice.Get("finish_reason").Str != ""
		// owner is the delta or one of its tool calls. A held-back piece is set in blank, and wrapped into a delta.
		piece := func(owner gjson.Result, path, blank, wrap string) {
			event := func(piece string) (string, string) {
				delta := fmt.Sprintf(wrap, with(blank, path, quote(piece)))
				choices := fmt.Sprintf(`[{"index":%d,"delta":%s,"finish_reason":null}]`, group, delta)
				data, _ := sjson.Delete(with(chunk.Raw, "choices", choices), "usage")
				return "", data
			}
			edits = s.piece(edits, owner.Get(path), openText{group: group, field: path + blank, event: event}, ends)
		}
		calls := delta.Get("tool_calls")
		for _, path := range []string{"reasoning_content", "reasoning", "content", "refusal", "audio.transcript", "function_call.arguments"} {
			piece(delta, path, "{}", "%s")
		}
		if calls.Get("0").Exists() && delta.Get("content").Str == "" { // clients take the text as complete now
			s.flush(func(t *openText) bool { return t.group == group && t.field == "content{}" })
		}
		calls.ForEach(func(position, call gjson.Result) bool {
			if index := call.Get("index"); index.Type == gjson.Number {
				position = index
			}
			for _, path := range []string{"function.arguments", "custom.input"} {
				piece(call, path, fmt.Sprintf(`{"index":%d}`, position.Int()), `{"tool_calls":[%s]}`)
			}
			return true
		})
		edits = s.restoreValue(edits, delta.Get("annotations"), scope{})
		if ends {
			s.flush(inGroup(group))
		}
		return true
	})
	return edits
}

// responseTexts gives the fields that hold a piece of text in each event of the Responses API that has any.
var responseTexts = map[string][]string{
	"response.output_text.delta":                {"delta"},
	"response.refusal.delta":                    {"delta"},
	"response.audio.transcript.delta":           {"delta"},
	"response.function_call_arguments.delta":    {"delta"},
	"response.mcp_call_arguments.delta":         {"delta"},
	"response.custom_tool_call_input.delta":     {"delta"},
	"response.code_interpreter_call_code.delta": {"delta"},
	"response.shell_call_command.delta":         {"delta"},
	"response.shell_call_output_content.delta":  {"delta.stdout", "delta.stderr"},
}

var lastResponseEvents = setOf(`response.completed response.incomplete response.failed error`)

func (s *eventStream) responseEvent(event gjson.Result) (edits []edit) {
	kind, group := event.Get("type").Str, event.Get("output_index").Int()
	for _, path := range responseTexts[kind] {
		field := kind + path + event.Get("content_index").Raw + "/" + event.Get("command_index").Raw
		edits = s.piece(edits, event.Get(path), openText{group: group, field: field, event: func(piece string) (string, string) {
			data := with(with(event.Raw, "delta", "{}"), path, quote(piece))
			if event.Get("logprobs").Exists() {
				data = with(data, "logprobs", "[]")
			}
			return kind, with(data, "sequence_number", strconv.FormatInt(s.sequence, 10))
		}}, false)
	}
	if lastResponseEvents[kind] {
		s.flush(everyText)
	} else if strings.HasSuffix(kind, ".done") {
		s.flush(inGroup(group))
	}
	// The other events repeat whole texts, and clients differ in which copy they trust.
	if !strings.HasSuffix(kind, ".delta") && !strings.HasPrefix(kind, "response.reasoning") {
		edits = s.restoreValue(edits, event, scope{})
	}
	if number := event.Get("sequence_number"); number.Type == gjson.Number {
		s.sequence = number.Int() + s.inserted + 1
		if s.inserted > 0 {
			edits = append(edits, edit{number.Index, number.Index + len(number.Raw), strconv.FormatInt(s.sequence-1, 10)})
		}
	}
	return edits
}

func (s *eventStream) messageEvent(event gjson.Result) []edit {
	group := event.Get("index").Int()
	piece := func(edits []edit, value gjson.Result, kind, field string) []edit {
		return s.piece(edits, value, openText{group: group, field: field, event: func(piece string) (string, string) {
			const data = `{"type":"content_block_delta","index":%d,"delta":{"type":%q,%q:%s}}`
			return "content_block_delta", fmt.Sprintf(data, group, kind, field, quote(piece))
		}}, false)
	}
	switch event.Get("type").Str {
	case "content_block_start":
		block := event.Get("content_block")
		if block.Get("type").Str == "text" {
			return piece(s.restoreValue(nil, block.Get("citations"), scope{}), block.Get("text"), "text_delta", "text")
		}
		return s.restoreValue(nil, block, scope{})
	case "content_block_delta":
		switch delta := event.Get("delta"); delta.Get("type").Str {
		case "text_delta":
			return piece(nil, delta.Get("text"), "text_delta", "text")
		case "input_json_delta":
			return piece(nil, delta.Get("partial_json"), "input_json_delta", "partial_json")
		case "citations_delta":
			return s.restoreValue(nil, delta, scope{})
		}
	case "content_block_stop":
		s.flush(inGroup(group))
	case "message_start", "message_delta", "message_stop", "error":
		s.flush(everyText)
		return s.restoreValue(nil, event, scope{})
	}
	return nil
}
