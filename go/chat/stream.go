package chat

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxEventBytes has room for an event with a generated image.
const maxEventBytes = 64 << 20

// RestoreStream returns the server-sent events of an answer with their values put back. Each event can be read as
// soon as it has arrived whole. Text that may begin a placeholder moves on to the next event of the same text.
func (m *Masked) RestoreStream(events io.Reader) io.Reader {
	if m.restorer == nil {
		return events
	}
	return &eventStream{Masked: m, events: bufio.NewReader(events)}
}

type eventStream struct {
	*Masked
	events   *bufio.Reader
	ready    bytes.Buffer
	err      error
	open     []*openText
	inserted int64 // events added so far, by which later sequence numbers move
	sequence int64 // the next sequence number
}

// openText is a text whose end has not come yet.
type openText struct {
	textStream
	group int64  // the choice, item or block that it belongs to
	field string // which of the group's texts it is
	// event makes an event that carries a piece of the text.
	event func(piece string) (name, data string)
}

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
	var event []byte
	for len(event) <= maxEventBytes {
		part, err := s.events.ReadSlice('\n')
		startsLine := len(event) == 0 || event[len(event)-1] == '\n'
		event = append(event, part...)
		switch {
		case err == io.EOF:
			if len(event) == 0 {
				s.flush(everyText)
			}
			s.restoreEvent(string(event)) // some servers leave out the last empty line
			return err
		case err != nil && err != bufio.ErrBufferFull:
			return err
		case err == nil && event[0] == ':': // a comment that keeps the connection alive needs no empty line after it
			s.ready.Write(event)
			return nil
		case startsLine && (string(part) == "\n" || string(part) == "\r\n"):
			s.restoreEvent(string(event))
			return nil
		}
	}
	return fmt.Errorf("an event is over %d bytes", maxEventBytes)
}

func (s *eventStream) restoreEvent(event string) {
	lines := strings.SplitAfter(event, "\n")
	isData := func(line string) bool { return strings.HasPrefix(line, "data:") }
	var parts []string
	for _, line := range lines {
		if isData(line) {
			parts = append(parts, strings.TrimPrefix(strings.TrimRight(line[len("data:"):], "\r\n"), " "))
		}
	}
	data := strings.Join(parts, "\n")
	var edits []edit
	if strings.HasPrefix(data, "[DONE]") {
		s.flush(everyText)
	} else if json.Valid([]byte(data)) {
		edits = formats[s.api](s, gjson.Parse(data))
	}
	first := slices.IndexFunc(lines, isData)
	for at, line := range lines {
		if edits == nil || !isData(line) {
			s.ready.WriteString(line)
		} else if at == first {
			s.writeData(string(apply(data, edits)))
		}
	}
}

// writeData writes JSON on one line. A line break in JSON is only ever white space.
func (s *eventStream) writeData(data string) {
	s.ready.WriteString("data: " + strings.ReplaceAll(data, "\n", " ") + "\n")
}

// piece restores the next piece of a text, which is its last if ends is true.
func (s *eventStream) piece(edits []edit, value gjson.Result, text openText, ends bool) []edit {
	if value.Type != gjson.String {
		return edits
	}
	at := slices.IndexFunc(s.open, func(t *openText) bool { return t.group == text.group && t.field == text.field })
	if at < 0 {
		text.restorer = s.restorer
		at, s.open = len(s.open), append(s.open, &text)
	}
	restored := s.open[at].next(decoded(value))
	if ends {
		restored += s.open[at].flush()
		s.open = slices.Delete(s.open, at, at+1)
	}
	return replaceString(edits, value, restored)
}

func everyText(*openText) bool { return true }

func inGroup(group int64) func(*openText) bool {
	return func(t *openText) bool { return t.group == group }
}

// flush ends the chosen texts. What they held back goes into events of its own, ahead of the present one.
func (s *eventStream) flush(chosen func(*openText) bool) {
	s.open = slices.DeleteFunc(s.open, func(t *openText) bool {
		if !chosen(t) {
			return false
		}
		if rest := t.flush(); rest != "" {
			name, data := t.event(rest)
			if name != "" {
				s.ready.WriteString("event: " + name + "\n")
			}
			s.writeData(data)
			s.ready.WriteString("\n")
			s.inserted, s.sequence = s.inserted+1, s.sequence+1
		}
		return true
	})
}
