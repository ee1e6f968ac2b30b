package chat

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// responseEvents is the stream of OpenAI's Responses API.
type responseEvents struct {
	*eventStream
	inserted int64 // events added so far, by which later sequence numbers move
	sequence int64 // the next sequence number
}

// withheld sends the error twice: OpenAI's libraries raise the first event, and Codex reads only the second. It does
// not retry after that code.
func (s *responseEvents) withheld() []event {
	detail := `"code":"invalid_prompt","message":` + quote("piicrf: "+s.Withheld.Error())
	raised := fmt.Sprintf(`{"type":"error","sequence_number":%d,%s,"param":null,"error":{"type":"invalid_request_error",%[2]s}}`, s.sequence, detail)
	failed := fmt.Sprintf(`{"type":"response.failed","sequence_number":%d,"response":{"status":"failed","output":[],"error":{%s}}}`, s.sequence+1, detail)
	return []event{newEvent("error", raised), newEvent("response.failed", failed)}
}

func (s *responseEvents) restore(data gjson.Result) (edits []edit) {
	kind, item := data.Get("type").Str, data.Get("output_index").Int()
	tool := ""
	switch {
	case kind == "response.output_item.added":
		s.tools[item] = object(data.Get("item").Map()).calledTool("")
	case kind == "response.completed" || kind == "response.incomplete":
		s.finish()
	case kind == "response.failed" || kind == "error":
		s.flush(everyText)
	case strings.HasSuffix(kind, ".done"):
		s.flush(inGroup(item))
	}
	if strings.Contains(kind, "_call") && !strings.Contains(kind, "_call_output") {
		tool = cmp.Or(s.tools[item], unnamedTool)
	}
	switch {
	case strings.HasPrefix(kind, "response.reasoning") || kind == "response.audio.delta":
	case strings.HasSuffix(kind, ".delta"):
		edits = s.delta(data, item, tool)
	default: // these events repeat whole texts, and clients differ in which copy they trust
		edits = s.restoreValue(nil, data, place{tool: tool})
	}
	return s.renumber(edits, data.Get("sequence_number"))
}

func (s *responseEvents) delta(data gjson.Result, item int64, tool string) (edits []edit) {
	kind := data.Get("type").Str
	for _, path := range []string{"delta", "delta.stdout", "delta.stderr"} {
		value := data.Get(path)
		if value.Type != gjson.String {
			continue
		}
		id := textID{item, kind + path + data.Get("content_index").Raw + "/" + data.Get("command_index").Raw}
		edits = s.text(id, tool, func(piece string) event { return s.carry(data, path, piece) }).piece(edits, value)
	}
	return edits
}

// carry makes an event like the text's first, with another piece.
func (s *responseEvents) carry(first gjson.Result, path, piece string) event {
	data := with(with(first.Raw, "delta", "{}"), path, quote(piece))
	if first.Get("logprobs").Exists() {
		data = with(data, "logprobs", "[]")
	}
	data = with(data, "sequence_number", strconv.FormatInt(s.sequence, 10))
	s.inserted++
	s.sequence++
	return newEvent(first.Get("type").Str, data)
}

// renumber moves an event's sequence number past the events that were inserted.
func (s *responseEvents) renumber(edits []edit, number gjson.Result) []edit {
	if number.Type != gjson.Number || s.Withheld != nil {
		return edits
	}
	moved := number.Int() + s.inserted
	s.sequence = moved + 1
	if s.inserted == 0 {
		return edits
	}
	return append(edits, replaceValue(number, strconv.FormatInt(moved, 10)))
}
