package chat

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// RestoreStream returns the server-sent events of an answer with their values put back. Each event can be read as
// soon as it has arrived whole. Text that may begin a placeholder moves on to the next event of the same text.
// If a tool call must not reach the client, the stream ends with an error event, and Withheld is set.
func (m *Masked) RestoreStream(events io.Reader) io.Reader {
	if m.restorer == nil {
		return events
	}
	s := &eventStream{Masked: m, events: eventReader{source: bufio.NewReader(events)}, tools: map[int64]string{}}
	switch m.api {
	case Completions:
		s.format = completionChunks{s}
	case Responses:
		s.format = &responseEvents{eventStream: s}
	default:
		s.format = messageEvents{s}
	}
	return s
}

// streamFormat is what differs between the streams of the APIs.
type streamFormat interface {
	// restore returns the edits to one event's data.
	restore(data gjson.Result) []edit
	// withheld returns the events with which a stream ends in that error.
	withheld() []event
}

type eventStream struct {
	*Masked
	format streamFormat
	events eventReader
	ready  bytes.Buffer
	err    error
	open   []*openText
	tools  map[int64]string // the tools that are being called, by the index of their item, block or call
}

// textID tells the texts of a stream apart.
type textID struct {
	group int64  // the choice, item or block that it belongs to
	field string // which of the group's texts it is
}

// openText is a text whose end has not come yet.
type openText struct {
	textID
	*answerText
	carry carrier
}

// carrier makes an event for a piece of a text that was held back.
type carrier func(piece string) event

func (s *eventStream) Read(buffer []byte) (int, error) {
	for s.ready.Len() == 0 && s.err == nil {
		s.err = s.nextEvent()
	}
	if s.ready.Len() == 0 {
		return 0, s.err
	}
	return s.ready.Read(buffer)
}

func (s *eventStream) nextEvent() error {
	next, err := s.events.next()
	if err != nil && err != io.EOF { // at the end, some servers leave out the last empty line
		return err
	}
	switch data := next.data(); {
	case len(next) == 0:
		s.flush(everyText)
	case strings.HasPrefix(data, "[DONE]"):
		s.finish()
	case json.Valid([]byte(data)):
		if edits := s.format.restore(gjson.Parse(data)); edits != nil {
			next = next.withData(string(apply(data, edits)))
		}
	}
	if s.Withheld != nil {
		s.write(s.format.withheld()...)
		return io.EOF
	}
	s.write(next)
	return err
}

func (s *eventStream) write(events ...event) {
	for _, line := range slices.Concat(events...) {
		s.ready.WriteString(line)
	}
}

// finish is for the event with which the provider says that its answer is whole.
func (s *eventStream) finish() {
	s.flush(everyText)
	s.Finished = true
}

// text returns an open text, and opens it if it is new. tool is empty unless the text is part of a call.
func (s *eventStream) text(id textID, tool string, carry carrier) *openText {
	for _, text := range s.open {
		if text.textID == id {
			return text
		}
	}
	s.open = append(s.open, &openText{id, s.newText(tool), carry})
	return s.open[len(s.open)-1]
}

// piece appends the edit for the text's next piece.
func (t *openText) piece(edits []edit, value gjson.Result) []edit {
	return replaceString(edits, value, t.next(decoded(value)))
}

func everyText(textID) bool { return true }

func inGroup(group int64) func(textID) bool {
	return func(id textID) bool { return id.group == group }
}

// flush ends the chosen texts. What they held back goes into events of its own, ahead of the present one.
func (s *eventStream) flush(chosen func(textID) bool) {
	s.open = slices.DeleteFunc(s.open, func(text *openText) bool {
		if !chosen(text.textID) {
			return false
		}
		if rest := text.flush(); rest != "" && s.Withheld == nil {
			s.write(text.carry(rest))
		}
		return true
	})
}
