package chat

import (
	"slices"
	"strings"

	piicrf "github.com/piicrf/piicrf/go"
)

// answerText restores one text of an answer, piece by piece, and lets the guard read each word first.
type answerText struct {
	*Masked
	tool   string // the tool whose call the text belongs to, or empty
	values valueStream
	ends   wordEnds
	word   []byte // the present word, as far as it has come
	passed int    // how much of it has gone on to values
	// waits holds the rest of the word back. A tool call's words always wait, because a client may act on them. In other
	// text, only the end of a secret's placeholder does, since the host of a URL may follow it.
	waits bool
}

func (m *Masked) newText(tool string) *answerText {
	return &answerText{Masked: m, tool: tool, values: valueStream{restorer: m.restorer}, waits: tool != ""}
}

// next takes the next piece, and returns all that can be shown.
func (t *answerText) next(piece string) string {
	var shown strings.Builder
	for at := range len(piece) {
		t.word = append(t.word, piece[at])
		if !t.waits && t.endsInSecret() {
			shown.WriteString(t.passUpTo(len(t.word) - 1))
			t.waits = true
		}
		if t.ends.at(piece[at]) {
			shown.WriteString(t.endWord())
		}
	}
	if !t.waits {
		shown.WriteString(t.passUpTo(len(t.word)))
	}
	return shown.String()
}

// flush ends the text, and returns what was held back.
func (t *answerText) flush() string { return t.endWord() + t.values.flush() }

func (t *answerText) endsInSecret() bool {
	start := len(t.word) - idDigits
	return len(t.guard.secrets) > 0 && start > 0 && t.guard.secrets[strings.ToLower(string(t.word[start:]))]
}

func (t *answerText) passUpTo(end int) string {
	piece := string(t.word[t.passed:end])
	t.passed = end
	return t.values.next(piece)
}

// endWord checks the word, and returns the rest of it.
func (t *answerText) endWord() string {
	word := string(t.word)
	rest := word[t.passed:]
	t.word, t.passed, t.waits = t.word[:0], 0, t.tool != ""
	if !strings.Contains(word, "_") {
		return t.values.next(rest)
	}
	restored, err := t.restorer.Restore(word), t.guard.checkURL(word)
	if t.tool == "" && err != nil {
		return t.values.flush() + rest // the link keeps its placeholder
	}
	if t.tool != "" && err == nil {
		err = t.guard.checkRestored(restored)
	}
	if err != nil && t.Withheld == nil {
		t.Withheld = err
	}
	if t.Withheld != nil {
		return ""
	}
	if restored != word {
		t.noteRestored(word)
	}
	return t.values.next(rest)
}

// maxRestored bounds the list of what an answer got back.
const maxRestored = 1000

func (t *answerText) noteRestored(word string) {
	for _, id := range ids(word) {
		name := t.guard.names[id]
		if name == "" || slices.Contains(t.Restored, Restored{name, t.tool}) {
			continue
		}
		if len(t.Restored) < maxRestored {
			t.Restored = append(t.Restored, Restored{name, strings.Clone(t.tool)})
		}
		if t.earlier != nil {
			t.earlier.Add(strings.TrimSuffix(name, "_"+id), t.mapping["["+name+"]"])
		}
	}
}

// valueStream restores one text, as JSON if it starts as a document does. Tool arguments and structured answers do.
type valueStream struct {
	restorer *piicrf.Restorer
	stream   *piicrf.Stream // nil until the start has been seen
	start    string
}

func (v *valueStream) next(piece string) string {
	if v.stream != nil {
		return v.stream.Next(piece)
	}
	text := v.start + piece
	v.start = strings.TrimLeft(text, jsonSpace)
	inArray := strings.TrimLeft(v.start, "["+jsonSpace)
	switch {
	case inArray == "" && len(v.start) < maxDepth:
		return text[:len(text)-len(v.start)]
	case inArray != "" && len(v.start)-len(inArray) < maxDepth && (inArray[0] == '{' || inArray[0] == '"' && v.start[0] == '['):
		v.stream = v.restorer.StreamJSON()
	default:
		v.stream = v.restorer.Stream()
	}
	return v.stream.Next(text)
}

func (v *valueStream) flush() string {
	if v.stream == nil {
		start := v.start
		v.start = ""
		return start
	}
	return v.stream.Flush()
}
