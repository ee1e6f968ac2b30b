// Package tables finds the tables in any text: delimited rows, Markdown, SQL, and what database clients and data
// frames print. Python's piicrf.text.tables does the same.
package tables

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/piicrf/piicrf/go/internal/text/view"
)

const (
	maxHeaderLength   = 16_384
	mostRowsNeeded    = 5 // under a header with no name that we know
	maxFieldsByChance = 8 // after more lines than this that are no records, none is tried again
	codeMarks         = "={}<>@"
)

var (
	separators = []string{"│", "|", "\t", ";", ","}
	// What may stand before a header on its line: "The rows: id,name", or the opening of a string.
	lead   = regexp.MustCompile("^.*(?:: |[=(] ?[bfr]?[\"'`])")
	banner = regexp.MustCompile(`^(?:-\[ RECORD [0-9]+ \]|\*+ [0-9]+\. row \*)`)
	field  = regexp.MustCompile(`^ *([A-Za-z_][A-Za-z0-9_]*) *[|│:=](?: (.*))?$`)
)

// Slot is where a value lies, and the names above it.
type Slot = view.Slot

// Table holds slots in order, and none is empty.
type Table struct {
	Slots      []Slot
	ShowsNames bool // each value stands beside its name already, or has none
}

// Find returns the tables of text[start:end] in order. known says whether a cell is surely the name of a column.
func Find(text string, start, end int, known func(string) bool) (found []Table) {
	position := start
	for _, table := range moved(sqlTables(text[start:end]), start) {
		found = append(found, moved(headedTables(text[position:table.Slots[0].Start], known), position)...)
		found, position = append(found, table), table.Slots[len(table.Slots)-1].End
	}
	return append(found, moved(headedTables(text[position:end], known), position)...)
}

func moved(tables []Table, offset int) []Table {
	for _, table := range tables {
		for at := range table.Slots {
			table.Slots[at].Start += offset
			table.Slots[at].End += offset
		}
	}
	return tables
}

func headedTables(text string, known func(string) bool) (found []Table) {
	plain := lines{text: text}
	for line := 0; line < len(text); line = plain.following(line) {
		if !mayStartTable(plain, line) {
			continue
		}
		h := header{linesLike(text, line), known}
		table, end := h.table(h.content(line))
		if end == 0 {
			table, end = h.withoutNames(h.content(line))
		}
		if line = max(line, end); len(table.Slots) > 0 {
			found = append(found, table)
		}
	}
	return found
}

// mayStartTable only saves time.
func mayStartTable(l lines, start int) bool {
	next := l.following(start)
	line, below := strings.TrimLeft(l.text[start:next], " "), l.text[next:l.end(next)]
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(below, " "))
	holds := func(part string) bool { return strings.Contains(line, part) }
	return slices.ContainsFunc(separators, holds) || holds("  ") || holds(" RECORD ") || holds(". row ") ||
		last == '-' || last == '=' || isDrawn(last) || strings.Contains(below, " =")
}

// header tries a line as the first of a table. Its methods return the table and where it ends, or else 0.
type header struct {
	lines
	known func(string) bool
}

func (h header) table(start int) (Table, int) {
	end := h.end(start)
	line, below := h.text[start:end], h.below(end)
	if line == "" || utf8.RuneCountInString(line) > maxHeaderLength || end == len(h.text) {
		return Table{}, 0
	}
	if table, end := h.records(start, below); end > 0 {
		return table, end
	}
	isRuled := h.isRule(below)
	for _, first := range slices.Compact([]int{leadLength(line), 0}) {
		for _, separator := range separators {
			if strings.Contains(line[first:], separator) && (isRuled || !strings.ContainsAny(line[first:], codeMarks)) {
				if table, end := h.delimitedTable(start+first, separator, isRuled); end > 0 {
					return table, end
				}
			}
		}
	}
	hasGap := strings.Contains(strings.Trim(line, " "), "  ")
	// psql pads the name of a single column, which a heading with a line under it is not.
	if isRuled && line[0] == ' ' && h.has(below, "---") && !hasGap {
		return h.singleColumn(start, below)
	}
	if isRuled || hasGap && !strings.ContainsAny(line, codeMarks) {
		return h.alignedTable(start, below, isRuled)
	}
	return Table{}, 0
}

// withoutNames reads rows with no header, as sqlite3 prints them by default. Their columns go by number.
func (h header) withoutNames(start int) (Table, int) {
	line := h.text[start:h.end(start)]
	which := slices.IndexFunc(separators, func(separator string) bool { return strings.Contains(line, separator) })
	if which < 0 || utf8.RuneCountInString(line) > maxHeaderLength || strings.ContainsAny(strings.ReplaceAll(line, "@", ""), codeMarks) {
		return Table{}, 0
	}
	cells, end := h.splitLine(start, separators[which])
	if len(cells) < 2 || h.in(h.trimmed(cells[1])) == "" || h.isSpaced(cells, separators[which]) {
		return Table{}, 0
	}
	hasName := func(texts []string) bool { return slices.ContainsFunc(texts, h.known) }
	rows, end := h.rows(end, h.delimited(separators[which], len(cells), false), hasName)
	if len(rows) < mostRowsNeeded {
		return Table{}, 0
	}
	numbers := make([][]string, len(cells))
	for at := range numbers {
		numbers[at] = []string{strconv.Itoa(at)}
	}
	return Table{Slots: h.slots(numbers, slices.Insert(rows, 0, cells)), ShowsNames: true}, end
}

// splitLine takes no cell that goes on over several lines.
func (h header) splitLine(start int, separator string) ([]place, int) {
	return lines{text: h.text[:h.end(start)]}.split(start, separator, maxColumns)
}

func leadLength(line string) int {
	if !strings.ContainsAny(line, ":\"'`") {
		return 0
	}
	return len(lead.FindString(line))
}

func (h header) delimitedTable(start int, separator string, isRuled bool) (Table, int) {
	cells, end := h.splitLine(start, separator)
	isSpaced := h.isSpaced(cells, separator)
	if len(cells) < 2 || isSpaced && end-cells[len(cells)-1].start <= 1 {
		return Table{}, 0
	}
	if separator == "│" && !isRuled && h.isRule(h.below(h.below(end))) {
		isRuled, end = true, h.end(h.below(end)) // DuckDB prints the columns' types there
	}
	return h.under(h.texts(cells), end, h.delimited(separator, len(cells), isSpaced), isRuled && isBar(separator), isSpaced)
}

func (h header) singleColumn(start, rule int) (Table, int) {
	var rows [][]place
	end := h.end(rule)
	for first := h.below(end); h.has(first, " "); first = h.below(end) {
		end = h.end(first)
		rows = append(rows, []place{{first, end}})
	}
	return Table{Slots: h.slots([][]string{h.texts([]place{{start, h.end(start)}})}, rows)}, end
}

func (h header) alignedTable(start, below int, isRuled bool) (Table, int) {
	cells, columns := h.runs(start, phrase)
	names := h.texts(cells)
	if isRuled {
		line := []rune(h.text[start:h.end(start)])
		_, columns = h.runs(below, word)
		names = nil
		for _, column := range columns {
			names = append(names, strings.Trim(string(line[min(column.start, len(line)):min(column.end, len(line))]), " "))
		}
	} else {
		// A data frame may print only one space between two names, and has an index before each row.
		words, extents := h.runs(start, word)
		values, _ := h.runs(below, phrase)
		if h.has(start, " ") && len(words)+1 == len(values) || !h.has(start, " ") && len(words) == len(values) {
			names, columns = h.texts(words), extents
		}
	}
	if len(columns) < 2 {
		return Table{}, 0
	}
	return h.under(names, h.end(start), h.aligned(columns, isRuled), isRuled, true)
}

func (h header) under(names []string, end int, split splitter, isRuled, isSpaced bool) (Table, int) {
	needed, first := 1, slices.IndexFunc(names, func(name string) bool { return name != "" })
	if !isRuled {
		needed = h.rowsNeeded(names, isSpaced)
	}
	if needed == 0 || first < 0 {
		return Table{}, 0
	}
	rows, end := h.rows(end, split, h.isHeader)
	if len(rows) < needed {
		return Table{}, 0
	}
	if h.listsFields(rows, first) {
		return Table{}, end
	}
	paths := make([][]string, len(names))
	for at, name := range names {
		paths[at] = []string{name}
	}
	return Table{Slots: h.slots(paths, rows)}, end
}

// rowsNeeded is 0 for a line that is no header. The less it looks like one, the more rows it takes. Spaces are weak
// evidence: prose has them too.
func (h header) rowsNeeded(names []string, isSpaced bool) int {
	filled := count(names, func(name string) bool { return name != "" })
	others := filled - count(names, isName)
	switch {
	case filled < 2 || 3*others > filled || others > 0 && isSpaced:
		return 0
	case h.isHeader(names) && isSpaced:
		return 2
	case h.isHeader(names):
		return 1
	case isSpaced || others > 0 || names[0]+names[1] == "": // the last is code that is indented with tabs
		return 0
	case slices.ContainsFunc(names, h.known):
		return 1
	}
	return mostRowsNeeded
}

func (h header) isHeader(cells []string) bool {
	known := count(cells, h.known)
	return known >= 2 && 3*known >= count(cells, func(cell string) bool { return cell != "" })
}

// listsFields reports whether a column holds names of fields, as in a form, in code, or in a table that describes one.
func (h header) listsFields(rows [][]place, column int) bool {
	var texts []string
	for _, row := range rows[:min(len(rows), 20)] {
		if column < len(row) {
			texts = append(texts, h.in(h.trimmed(row[column])))
		}
	}
	return 2*count(slices.Compact(slices.Sorted(slices.Values(texts))), h.known) >= len(texts)
}

func count(texts []string, is func(string) bool) (total int) {
	for _, text := range texts {
		if is(text) {
			total++
		}
	}
	return total
}

// records reads a line for each value: under a banner of psql or mysql, or with the names flush right, as sqlite3 has it.
func (h header) records(start, below int) (Table, int) {
	position, hasBanner := start, banner.MatchString(h.text[start:h.end(start)])
	if hasBanner {
		position = below
	} else if !strings.Contains(h.text[start:below], " =") {
		return Table{}, 0
	}
	first, nameEnd, _ := h.field(position)
	second, secondEnd, _ := h.field(below)
	areFlushRight := second != "" && len(first) != len(second) && nameEnd == secondEnd && h.has(start+nameEnd, " =")
	if first == "" || !hasBanner && !areFlushRight {
		return Table{}, 0
	}
	table, end, fields, firsts := Table{ShowsNames: true}, start, 0, 0
	for skipped := 0; position < len(h.text) && skipped <= 2; position = h.below(position) {
		name, column, value := h.field(position)
		if name == "" || !hasBanner && column != nameEnd {
			skipped++
			continue
		}
		if name == first {
			firsts++
		}
		table.Slots = append(table.Slots, h.slots([][]string{{name}}, [][]place{{value}})...)
		end, skipped, fields = h.end(position), 0, fields+1
	}
	if hasBanner || firsts > 1 {
		return table, end
	}
	if fields > maxFieldsByChance {
		return Table{}, end
	}
	return Table{}, 0
}

// field reads a line such as "dob | 1971-03-09". nameEnd counts from start.
func (h header) field(start int) (name string, nameEnd int, value place) {
	match := field.FindStringSubmatchIndex(h.text[start:h.end(start)])
	if match == nil {
		return "", 0, place{}
	}
	return h.text[start+match[2] : start+match[3]], match[3], place{start + max(match[4], 0), start + max(match[5], 0)}
}
