package view

import "strings"

const (
	fewestNumberedLines          = 4
	shortestEncoded, keptEncoded = 64, 40
	keptMarks                    = 5
	// Base64 has a plus or a slash in every 32 characters. A path, or words with pluses between them, has far more.
	shortestMeanPart = 16
)

// Shortened leaves out what the model need not read, because no word can stand there: the numbers of consecutive lines,
// and all but the beginning of a hash, of base64 and of a ruled line. The last character that is left of a run stands
// for all the rest, so a span that reaches it covers them.
func (v View) Shortened() View {
	v = v.edited(lineNumberEdits(v.Text))
	return v.edited(longRunEdits(v.Text))
}

func lineNumberEdits(text string) (edits []edit) {
	start, previous, settled := 0, 0, 0 // edits[settled:] have consecutive numbers
	settle := func() {
		if len(edits)-settled < fewestNumberedLines {
			edits = edits[:settled]
		}
		settled = len(edits)
	}
	for start < len(text) {
		line, _, _ := strings.Cut(text[start:], "\n")
		if number, length := lineNumber(line); length > 0 {
			if number != previous+1 {
				settle()
			}
			edits, previous = append(edits, edit{start, start + length, ""}), number
		}
		start += len(line) + 1
	}
	settle()
	return edits
}

// lineNumber reads one as `cat -n`, `grep -n` and coding agents write it. A number of five digits might be someone's.
func lineNumber(line string) (number, length int) {
	rest := strings.TrimLeft(strings.TrimLeft(line, " "), "0")
	for ; rest != "" && '0' <= rest[0] && rest[0] <= '9' && number < 1000; rest = rest[1:] {
		number = 10*number + int(rest[0]-'0')
	}
	switch length = len(line) - len(rest); {
	case number == 0 || rest == "":
		return 0, 0
	case strings.HasPrefix(rest, "→"):
		return number, length + len("→")
	case rest[0] == '\t', (rest[0] == ':' || rest[0] == '|') && (len(rest) == 1 || rest[1] == ' ' || rest[1] == '\r'):
		return number, length + 1
	}
	return 0, 0
}

func longRunEdits(text string) (edits []edit) {
	for start, end := 0, 0; start < len(text); start = end {
		var run string
		end = start + 1
		kept, first := keptMarks, text[start]
		if isBase64(first) {
			for end < len(text) && isBase64(text[end]) {
				end++
			}
			if end-start >= shortestEncoded {
				run, kept = strings.TrimRight(text[start:end], "+/"), keptEncoded
			}
		} else if end < len(text) && text[end] == first && strings.IndexByte("-=*#_~.", first) >= 0 {
			for end < len(text) && text[end] == first {
				end++
			}
			run = text[start:end]
		}
		if len(run) > kept && (strings.Count(run, "+")+strings.Count(run, "/"))*shortestMeanPart <= len(run) {
			edits = append(edits, edit{start + kept - 1, start + len(run), run[len(run)-1:]})
		}
	}
	return edits
}

func isBase64(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '+' || b == '/'
}
