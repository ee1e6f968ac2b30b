package chat

import (
	"cmp"
	"fmt"

	"github.com/tidwall/gjson"
)

// messageEvents is the stream of Anthropic's Messages API.
type messageEvents struct{ *eventStream }

func (s messageEvents) withheld() []event { return []event{newEvent("error", s.withheldBody())} }

func (s messageEvents) restore(data gjson.Result) []edit {
	block := data.Get("index").Int()
	switch data.Get("type").Str {
	case "content_block_start":
		return s.start(block, data.Get("content_block"))
	case "content_block_delta":
		return s.delta(block, data.Get("delta"))
	case "content_block_stop":
		s.flush(inGroup(block))
	case "message_stop":
		s.finish()
	case "message_start", "message_delta", "error":
		s.flush(everyText)
		return s.restoreValue(nil, data, place{})
	}
	return nil
}

// start restores the content with which a block may begin.
func (s messageEvents) start(block int64, content gjson.Result) []edit {
	if content.Get("type").Str != "text" {
		s.tools[block] = content.Get("name").Str
		return s.restoreValue(nil, content, place{})
	}
	edits := s.restoreValue(nil, content.Get("citations"), place{})
	return s.blockText(block, "text_delta", "text", "").piece(edits, content.Get("text"))
}

func (s messageEvents) delta(block int64, delta gjson.Result) []edit {
	switch kind := delta.Get("type").Str; kind {
	case "text_delta":
		return s.blockText(block, kind, "text", "").piece(nil, delta.Get("text"))
	case "input_json_delta":
		tool := cmp.Or(s.tools[block], unnamedTool)
		return s.blockText(block, kind, "partial_json", tool).piece(nil, delta.Get("partial_json"))
	case "citations_delta":
		return s.restoreValue(nil, delta, place{})
	}
	return nil
}

// blockText returns a block's text, whose pieces come in this field of this kind of delta.
func (s messageEvents) blockText(block int64, kind, field, tool string) *openText {
	return s.text(textID{block, field}, tool, func(piece string) event {
		const data = `{"type":"content_block_delta","index":%d,"delta":{"type":%q,%q:%s}}`
		return newEvent("content_block_delta", fmt.Sprintf(data, block, kind, field, quote(piece)))
	})
}
