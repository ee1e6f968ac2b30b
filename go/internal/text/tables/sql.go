package tables

import (
	"regexp"
	"slices"
	"strings"
)

const maxLead = 256 // how far before a statement its line may start

var (
	// White space, with the margins of lines.
	gap        = regexp.MustCompile(`^(?:[\s0-9→|:>+]|L[0-9])*`)
	statement  = regexp.MustCompile(`(?i)\b(?:(table(?: if not exists)?)|(into)|copy)\s+([^\s(]{1,200})`)
	values     = regexp.MustCompile(`^(?i:(?:overriding \w+ value )?values?)`)
	comma      = regexp.MustCompile(`^,`)
	fromInput  = regexp.MustCompile(`^(?i: *from stdin)[^;\r\n]{0,200};? *[\r\n]`)
	columnName = regexp.MustCompile("^(?:[\"`\\[]([^\"`\\]]+)|([^\\s,()]+))")
	constraint = regexp.MustCompile(`^(?i:primary key|foreign key|constraint|unique|key|index|check)\b`)
	number     = regexp.MustCompile(`(?:^|[\s→|])(-?[0-9]+(?:\.[0-9]+)?)\s*$`)
)

// item is what lies between two commas of a list.
type item struct {
	place
	strings []place
}

// sqlTables finds INSERT lists and PostgreSQL's COPY blocks, with the names of a CREATE TABLE before them.
// Statements that follow one another into the same table make one.
func sqlTables(text string) (found []Table) {
	lower := strings.ToLower(text)
	if !(strings.Contains(lower, "into") && strings.Contains(lower, "value")) && !strings.Contains(lower, "stdin") {
		return nil
	}
	created := map[string][][]string{}
	for position := 0; ; {
		match := statement.FindStringSubmatchIndex(text[position:])
		if match == nil {
			return found
		}
		start, name, isCreate, isInsert := position+match[0], text[position+match[6]:position+match[7]], match[2] >= 0, match[4] >= 0
		table := strings.ToLower(strings.Trim(name[strings.LastIndexByte(name, '.')+1:], "\"`[]"))
		var columns []item
		columns, position = items(text, afterGap(text, position+match[1]))
		names := columnNames(text, table, columns, isCreate)
		if names == nil {
			names = created[table]
		}
		var slots []Slot
		if isCreate {
			created[table] = names
		} else if first := after(values, text, position); isInsert && names != nil && first > 0 {
			slots, position = inserted(text, first, names)
		} else if source := fromInput.FindString(text[position:]); names != nil && source != "" {
			slots, position = copied(text, start, position, source, names)
		}
		if last := len(found) - 1; last >= 0 && found[last].Slots[0].Names[0] == table {
			found[last].Slots = append(found[last].Slots, slots...)
		} else if slots != nil {
			found = append(found, Table{Slots: slots})
		}
	}
}

func afterGap(text string, position int) int { return position + len(gap.FindString(text[position:])) }

// after returns where the pattern and the gaps around it end, or 0 if it is not there.
func after(pattern *regexp.Regexp, text string, position int) int {
	position = afterGap(text, position)
	if match := pattern.FindString(text[position:]); match != "" {
		return afterGap(text, position+len(match))
	}
	return 0
}

func columnNames(text, table string, columns []item, isCreate bool) (names [][]string) {
	for _, column := range columns {
		written, name := text[afterGap(text[:column.end], column.start):column.end], ""
		if match := columnName.FindStringSubmatch(written); match != nil {
			name = match[1] + match[2]
		}
		if !isCreate || !constraint.MatchString(written) {
			names = append(names, []string{table, name})
		}
	}
	return names
}

func copied(text string, statement, position int, source string, names [][]string) ([]Slot, int) {
	earliest, separator := max(statement-maxLead, 0), "\t"
	l := linesLike(text, earliest+strings.LastIndexByte(text[earliest:statement], '\n')+1)
	if strings.Contains(strings.ToLower(source), "csv") {
		separator = ","
	}
	rows, end := l.rows(position+len(source)-1, l.delimited(separator, len(names), false), func([]string) bool { return false })
	return l.slots(names, rows), end
}

// inserted returns the strings and numbers of each row. Parameters and expressions are no values.
func inserted(text string, position int, names [][]string) (slots []Slot, end int) {
	for position > 0 {
		var row []item
		if row, end = items(text, position); row == nil {
			break
		}
		for column := 0; column < len(row) && len(row) == len(names); column++ {
			for _, value := range row[column].values(text) {
				slots = append(slots, Slot{Names: names[column], Start: value.start, End: value.end})
			}
		}
		position = after(comma, text, end)
	}
	return slots, end
}

func (i item) values(text string) []place {
	if i.strings != nil {
		return slices.DeleteFunc(i.strings, func(value place) bool { return value.start == value.end })
	}
	if match := number.FindStringSubmatchIndex(text[i.start:i.end]); match != nil {
		return []place{{i.start + match[2], i.start + match[3]}}
	}
	return nil
}

// items returns those of the list in brackets that opens there, and where it ends. One that never closes has none.
func items(text string, position int) (all []item, end int) {
	if !strings.HasPrefix(text[position:], "(") {
		return nil, position
	}
	current, depth := item{place: place{start: position + 1}}, 1
	for at := position + 1; at < len(text); at++ {
		switch text[at] {
		case '\'', '"':
			current.strings = append(current.strings, place{at + 1, closingQuote(text, at)})
			at = current.strings[len(current.strings)-1].end
			continue
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth == 0 || depth == 1 && text[at] == ',' {
			current.end = at
			all, current = append(all, current), item{place: place{start: at + 1}}
		}
		if depth == 0 {
			return all, at + 1
		}
		if text[at] == ';' || len(all) > maxColumns {
			return nil, at + 1
		}
	}
	return nil, len(text)
}

// closingQuote allows for the readable view, which has decoded \' already: a quote before a letter is an apostrophe.
func closingQuote(text string, opening int) int {
	quote := text[opening]
	for at := opening + 1; at+1 < len(text); at++ {
		if next := text[at+1]; text[at] == quote {
			if small := next | 0x20; next != quote && (small < 'a' || small > 'z') {
				return at
			}
			at++
		}
	}
	return len(text)
}
