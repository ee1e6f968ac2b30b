package tables

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxColumns      = 1000
	maxSkippedLines = 20 // that may lie between two rows, such as the rest of a long cell
	maxExtraCells   = 8
	maxJoinedLines  = 8
	maxNameLength   = 64
	inName          = `[^@={}<>;:,"()\[\]\r\n]*`
)

var (
	// What a reading tool or grep puts before each line, and what a diff or a quotation does.
	numberMargin = regexp.MustCompile(`^ *(?:[A-Za-z0-9_./-]{1,200}:)?L?[0-9]{1,7}(?:\t|→|: ?| ?\| ?)`)
	markMargin   = regexp.MustCompile(`^[-+> ] ?`)
	namePattern  = regexp.MustCompile(`^[A-Za-z\x{c0}-\x{10ffff}]` + inName + `(?:[(\[]` + inName + `[)\]]` + inName + `)?$`)
	digitFirst   = regexp.MustCompile(`^ *[-+]?[0-9]`)
	word, phrase = regexp.MustCompile(`[^ ]+`), regexp.MustCompile(`[^ ]+(?: [^ ]+)*`)
)

type place struct{ start, end int }

// A splitter takes where a line's content starts. It gives its cells, or none if it is no row, and where the row ends.
type splitter func(start int) (cells []place, end int)

// lines is a text whose lines all have one kind of margin.
type lines struct {
	text   string
	margin *regexp.Regexp // nil: none
}

// linesLike takes the margin of the line that starts there.
func linesLike(text string, line int) lines {
	l := lines{text, numberMargin}
	switch {
	case l.content(line) > line:
	case l.has(line, "+") || l.has(line, ">"):
		l.margin = markMargin
	default:
		l.margin = nil
	}
	return l
}

func (l lines) has(position int, prefix string) bool {
	return strings.HasPrefix(l.text[position:], prefix)
}

func (l lines) in(cell place) string { return l.text[cell.start:cell.end] }

func (l lines) end(position int) int {
	if offset := strings.IndexAny(l.text[position:], "\r\n"); offset >= 0 {
		return position + offset
	}
	return len(l.text)
}

func (l lines) content(line int) int {
	if l.margin == nil {
		return line
	}
	return line + len(l.margin.FindString(l.text[line:l.end(line)]))
}

// following returns where the next line starts.
func (l lines) following(position int) int {
	end := l.end(position)
	if l.has(end, "\r\n") {
		end++
	}
	return min(end+1, len(l.text))
}

// below returns where the next line's content starts.
func (l lines) below(position int) int { return l.content(l.following(position)) }

func (l lines) isRule(start int) bool {
	rest := strings.TrimLeft(l.text[start:l.end(start)], " +:|│║┃")
	return rest != "" && !strings.ContainsFunc(rest, func(r rune) bool { return !isDrawn(r) && !strings.ContainsRune("-= +:|", r) })
}

func isDrawn(r rune) bool { return '─' <= r && r <= '╿' }

// isSpaced reports whether a space follows each separator, as in a sentence or in code.
func (l lines) isSpaced(cells []place, separator string) bool {
	isTight := func(cell place) bool {
		return cell.start < len(l.text) && !strings.Contains(" \r\n", l.text[cell.start:cell.start+1])
	}
	return (separator == "," || separator == ";") && len(cells) > 0 && !slices.ContainsFunc(cells[1:], isTight)
}

func (l lines) texts(cells []place) []string {
	texts := make([]string, len(cells))
	for at, cell := range cells {
		texts[at] = l.in(l.trimmed(cell))
	}
	return texts
}

// trimmed returns a cell without its padding, and without quotes or Markdown's marks on both sides.
func (l lines) trimmed(cell place) place {
	value := strings.TrimLeft(l.in(cell), " \t")
	start, value := cell.end-len(value), strings.TrimRight(value, " \t")
	for _, mark := range [...]string{"**", "`", "'"} {
		if len(value) >= 2*len(mark) && strings.HasPrefix(value, mark) && strings.HasSuffix(value, mark) {
			return place{start + len(mark), start + len(value) - len(mark)}
		}
	}
	return place{start, start + len(value)}
}

// split returns the cells of a line, or none if it has more than limit. A quoted cell may go on over several lines.
func (l lines) split(start int, separator string, limit int) (cells []place, end int) {
	lineEnd := l.end(start)
	for len(cells) < limit {
		reach := l.text
		if isBar(separator) {
			reach = l.text[:lineEnd]
		}
		cell, end := quoted(reach, start)
		if end < 0 || !(l.has(end, separator) || end == len(l.text) || l.text[end] == '\r' || l.text[end] == '\n') {
			before, _, _ := strings.Cut(l.text[start:lineEnd], separator)
			cell, end = place{start, start + len(before)}, start+len(before)
		} else if end > lineEnd {
			lineEnd = l.end(end)
		}
		if cells = append(cells, cell); end == lineEnd {
			return cells, end
		}
		start = end + len(separator)
	}
	return nil, lineEnd
}

func isBar(separator string) bool { return separator == "|" || separator == "│" }

// quoted returns the content of the quoted cell that starts there, and where its padding ends; or else -1.
func quoted(text string, start int) (content place, end int) {
	rest, isQuoted := strings.CutPrefix(strings.TrimLeft(text[start:], " "), `"`)
	content.start = len(text) - len(rest)
	for isQuoted {
		if _, rest, isQuoted = strings.Cut(rest, `"`); isQuoted && !strings.HasPrefix(rest, `"`) {
			return place{content.start, len(text) - len(rest) - 1}, len(text) - len(strings.TrimLeft(rest, " "))
		}
		rest = strings.TrimPrefix(rest, `"`)
	}
	return place{}, -1
}

// delimited allows for clients that quote nothing, so that a cell may hold the separator or a line break.
func (l lines) delimited(separator string, width int, isSpaced bool) splitter {
	return func(start int) ([]place, int) {
		cells, end := l.split(start, separator, width+maxExtraCells)
		if len(cells) == width && (isSpaced || width == 1) {
			return cells, end
		}
		if isSpaced || len(cells) < 2 || l.isSpaced(cells, separator) {
			return nil, end
		}
		for len(cells) > width {
			at := l.likeliestInnerSeparator(cells, separator)
			cells = slices.Replace(cells, at-1, at+1, place{cells[at-1].start, cells[at].end})
		}
		joined, last := slices.Clone(cells), end
		for count := 0; count < maxJoinedLines && len(joined) < width; count++ {
			var more []place
			if more, last = l.split(l.below(last), separator, width); more != nil {
				joined[len(joined)-1].end = more[0].end
				joined = append(joined, more[1:]...)
			}
		}
		if len(joined) == width {
			return joined, last
		}
		if 2*len(cells) > width {
			return cells, end
		}
		return nil, end
	}
}

// likeliestInnerSeparator returns the cell after the last separator that is escaped or reads as punctuation; or else
// that is between two texts.
func (l lines) likeliestInnerSeparator(cells []place, separator string) (best int) {
	highest := 0
	for at := 1; at < len(cells); at++ {
		left, right, likelihood := l.in(cells[at-1]), l.in(cells[at]), 0
		if strings.HasSuffix(left, `\`) || (separator == "," || separator == ";") && strings.HasPrefix(right, " ") {
			likelihood += 2
		}
		if !digitFirst.MatchString(left) && !digitFirst.MatchString(right) {
			likelihood++
		}
		if likelihood >= highest {
			best, highest = at, likelihood
		}
	}
	return best
}

// runs returns the words of a line, or its phrases: in bytes of the text, and in characters from start.
func (l lines) runs(start int, pattern *regexp.Regexp) (runs, columns []place) {
	line, position, column := l.text[start:l.end(start)], 0, 0
	for _, match := range pattern.FindAllStringIndex(line, -1) {
		first := column + utf8.RuneCountInString(line[position:match[0]])
		position, column = match[1], first+utf8.RuneCountInString(line[match[0]:match[1]])
		runs, columns = append(runs, place{start + match[0], start + match[1]}), append(columns, place{first, column})
	}
	return runs, columns
}

// aligned takes columns in characters from the start of a line's content. A rule gives each one's whole width.
func (l lines) aligned(columns []place, isRuled bool) splitter {
	return func(start int) ([]place, int) {
		runs, extents := l.runs(start, phrase)
		end := l.end(start)
		if len(runs) > 0 && extents[0].end <= columns[0].start { // a data frame's index
			runs, extents = runs[1:], extents[1:]
		}
		if len(runs) == len(columns) {
			return runs, end
		}
		if isRuled {
			runs, extents = l.runs(start, word)
		}
		cells, at, filled := make([]place, len(columns)), 0, 0
		for number, extent := range extents {
			for at+1 < len(columns) && columns[at].end <= extent.start {
				at++
			}
			if at+1 < len(columns) && extent.end > columns[at+1].start {
				return nil, end
			}
			if cells[at].end == 0 {
				cells[at].start = runs[number].start
				filled++
			}
			cells[at].end = runs[number].end
		}
		if 2*filled <= len(columns) {
			return nil, end
		}
		return cells, end
	}
}

// rows returns the rows on the lines after position, up to the next table, and where the last one ends.
func (l lines) rows(position int, split splitter, isHeader func([]string) bool) (rows [][]place, lastEnd int) {
	lastEnd = position
	skipped, rules, patience := 0, 0, 2
	var lastNames []bool
	for skipped+rules <= patience && l.following(position) < len(l.text) {
		start := l.below(position)
		if l.has(start, `\.`) { // the end of PostgreSQL's COPY
			break
		}
		if l.isRule(start) {
			position, rules = l.end(start), rules+1
			continue
		}
		var cells []place
		cells, position = split(start)
		texts, names, isFilled := l.texts(cells), make([]bool, len(cells)), false
		for at, text := range texts {
			names[at], isFilled = text == "" || isName(text), isFilled || text != ""
		}
		isApart := rows != nil && (skipped > 0 || rules > 1)
		if isFilled && !slices.Contains(names, false) && (isHeader(texts) || isApart && slices.Contains(lastNames, false)) {
			break
		}
		if isFilled && (skipped <= 2 || slices.Equal(names, lastNames)) {
			rows = append(rows, cells)
			lastEnd, skipped, rules, lastNames, patience = position, 0, 0, names, maxSkippedLines
		} else {
			skipped++
		}
	}
	return rows, lastEnd
}

func (l lines) slots(names [][]string, rows [][]place) (slots []Slot) {
	for _, row := range rows {
		for column, cell := range row {
			if cell = l.trimmed(cell); cell.start < cell.end {
				slots = append(slots, Slot{Names: names[column], Start: cell.start, End: cell.end})
			}
		}
	}
	return slots
}

// isName reports whether a cell could name a column: it is short, starts with no digit, and is no address and no code.
func isName(text string) bool {
	return utf8.RuneCountInString(text) <= maxNameLength && namePattern.MatchString(strings.TrimLeft(text, "#%$_ \ufeff"))
}
