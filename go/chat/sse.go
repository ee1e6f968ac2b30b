package chat

import (
	"bufio"
	"bytes"
	"fmt"
	"strings"
)

// maxEventBytes has room for an event with a generated image.
const maxEventBytes = 64 << 20

const byteOrderMark = "\ufeff"

// event is the lines of one server-sent event, each with its ending.
type event []string

// eventReader cuts a stream into events. A line ends in LF, CR or both, as the HTML standard says.
type eventReader struct {
	source  *bufio.Reader
	afterCR bool
}

// next returns an event as soon as it is whole. With an error, it returns the lines that came before it.
func (r *eventReader) next() (lines event, err error) {
	for size := 0; size <= maxEventBytes; {
		afterCR := r.afterCR
		line, err := r.line(maxEventBytes - size)
		size += len(line)
		if afterCR && line == "\n" && len(lines) > 0 {
			lines[len(lines)-1] += line
			continue
		}
		if line != "" {
			lines = append(lines, line)
		}
		// A comment that keeps the connection alive needs no empty line after it.
		if err != nil || strings.Trim(line, "\r\n") == "" || len(lines) == 1 && line[0] == ':' {
			return lines, err
		}
	}
	return nil, fmt.Errorf("an event is over %d bytes", maxEventBytes)
}

// line never waits to see whether an LF follows a CR. One that comes later is returned by itself.
func (r *eventReader) line(limit int) (string, error) {
	var line strings.Builder
	for line.Len() <= limit {
		if _, err := r.source.Peek(1); err != nil {
			return line.String(), err
		}
		arrived, _ := r.source.Peek(r.source.Buffered())
		length := bytes.IndexAny(arrived, "\r\n") + 1
		if length == 0 {
			line.Write(arrived)
			_, _ = r.source.Discard(len(arrived)) // these bytes are in the buffer
			continue
		}
		if bytes.HasPrefix(arrived[length-1:], []byte("\r\n")) {
			length++
		}
		line.Write(arrived[:length])
		r.afterCR = arrived[length-1] == '\r'
		_, _ = r.source.Discard(length)
		break
	}
	return line.String(), nil
}

func dataOf(line string) (data string, isData bool) {
	return strings.CutPrefix(strings.TrimPrefix(line, byteOrderMark), "data:")
}

func (e event) data() string {
	var parts []string
	for _, line := range e {
		if data, isData := dataOf(line); isData {
			parts = append(parts, strings.TrimPrefix(strings.TrimRight(data, "\r\n"), " "))
		}
	}
	return strings.Join(parts, "\n")
}

// withData returns the event with other JSON in its first line of data, and without its further ones.
func (e event) withData(data string) (changed event) {
	written := false
	for _, line := range e {
		if _, isData := dataOf(line); !isData {
			changed = append(changed, line)
		} else if !written {
			changed, written = append(changed, dataLine(data)), true
		}
	}
	return changed
}

// dataLine writes JSON on one line. A line break in JSON is only ever white space.
func dataLine(data string) string { return "data: " + strings.ReplaceAll(data, "\n", " ") + "\n" }

// newEvent makes an event. Its name may be empty.
func newEvent(name, data string) event {
	if name == "" {
		return event{dataLine(data), "\n"}
	}
	return event{"event: " + name + "\n", dataLine(data), "\n"}
}
