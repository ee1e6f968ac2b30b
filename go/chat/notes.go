package chat

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// placeholderNote is the same in every request, so that the provider's prompt cache keeps working.
const placeholderNote = "A privacy gateway has replaced personal data and secrets in this conversation with placeholders, " +
	"such as [EMAIL_…] or [PASSWORD_…]. They are not dummies: each one that you write becomes the real value again, " +
	"in your answers and in tool calls. Copy a placeholder exactly where the real value belongs, and never invent one. " +
	"Keep placeholders of passwords and tokens out of example files, documentation and URLs."

const fileNote = "(A privacy gateway left out an image, audio or a file here, because it cannot search one for personal data.)"

// addPlaceholderNote puts the note at the end of the system prompt, or gives the request one.
func (p *parser) addPlaceholderNote(root gjson.Result, top object) {
	switch {
	case p.api == Messages:
		p.noteInField(root, top, "system")
	case p.api == Completions:
		p.noteInMessages(top["messages"], "system")
	case p.api == Responses && (top.has("instructions") || !top["input"].IsArray()):
		p.noteInField(root, top, "instructions")
	case p.api == Responses:
		p.noteInMessages(top["input"], "developer")
	}
}

func (p *parser) noteInField(root gjson.Result, top object, key string) {
	switch prompt := top[key]; {
	case top.has(key):
		p.appendNote(prompt)
	case prompt.Exists():
		p.edits = append(p.edits, replaceValue(prompt, quote(placeholderNote)))
	case len(top) > 0:
		p.insert(root.Index+1, quote(key)+":"+quote(placeholderNote)+",")
	}
}

// noteInMessages adds to a system prompt that is there, since some servers take only one.
func (p *parser) noteInMessages(messages gjson.Result, role string) {
	messages.ForEach(func(_, message gjson.Result) bool {
		if message.Get("type").Str == "additional_tools" { // Codex sends its tools as the first item
			return true
		}
		if first := message.Get("role").Str; first == "system" || first == "developer" {
			p.appendNote(message.Get("content"))
		} else if messages.IsArray() {
			p.insert(message.Index, fmt.Sprintf(`{"role":%q,"content":%s},`, role, quote(placeholderNote)))
		}
		return false
	})
}

// appendNote takes a string, or a list of parts.
func (p *parser) appendNote(prompt gjson.Result) {
	end := prompt.Index + len(prompt.Raw) - 1
	if prompt.Type == gjson.String {
		p.insert(end, `\n\n`+strings.Trim(quote(placeholderNote), `"`))
	} else if prompt.IsArray() && prompt.Get("0").Exists() {
		p.insert(end, ","+p.textPart(placeholderNote))
	}
}

func (p *parser) insert(offset int, raw string) { p.edits = append(p.edits, edit{offset, offset, raw}) }

func (p *parser) textPart(text string) string {
	if p.api == Responses {
		return `{"type":"input_text","text":` + quote(text) + "}"
	}
	return `{"type":"text","text":` + quote(text) + "}"
}

// leaveOutPart puts the note in the place of a message's part that is a file. A refusal would end the conversation,
// since every later request has that part too.
func (p *parser) leaveOutPart(part gjson.Result, members object) {
	note := p.textPart(fileNote)
	if members["cache_control"].Get("type").Str == "ephemeral" {
		mark := `{"type":"ephemeral"}`
		if members["cache_control"].Get("ttl").Str == "1h" {
			mark = with(mark, "ttl", `"1h"`)
		}
		note = with(note, "cache_control", mark)
	}
	p.edits = append(p.edits, replaceValue(part, note))
	p.files++
}

// takeFile deals with a string that is a data URL, and says whether it was one. The model's own is searched as text.
func (p *parser) takeFile(value gjson.Result) bool {
	switch {
	case !dataURL.MatchString(value.Str) || p.turn().answer:
		return false
	case p.options.PassFiles:
		return onlyFile(value.Str)
	}
	p.edits = append(p.edits, replaceValue(value, quote(fileNote)))
	p.files++
	return true
}

// refuseFile is for a file in a field that takes no text.
func (p *parser) refuseFile() {
	p.refuse("%s has an image, audio or a file, which cannot be searched for personal data; "+
		"send its text, or start the gateway with --pass-files", p.place)
}
