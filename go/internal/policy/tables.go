package policy

import (
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/piicrf/piicrf/go/internal/text/tables"
	"github.com/piicrf/piicrf/go/internal/text/view"
)

// JSON with fewer values under a key is no table: it may be a schema, or a program's settings.
const fewestRecords = 3

var (
	records = regexp.MustCompile(`\}[ \t\r\n]*,?[ \t\r\n]*\{`)
	// What the model need not read between two cells: punctuation, and a line's number.
	betweenCells = regexp.MustCompile(`^[[:cntrl:][:punct:] →─-╿]*(?:[0-9]{1,6}[[:cntrl:][:punct:] →─-╿]*)?$`)
)

// Tables are the tables of one text. The model reads each cell after its column's name, and then the columns are judged.
type Tables struct {
	// Form is what the model reads: the readable view itself, if it has no table.
	Form      string
	original  string
	view      view.View
	tables    []cellTable
	stretches []stretch
}

type cellTable struct {
	cells      []cell
	showsNames bool
}

// stretch is a part of the view that the form holds.
type stretch struct{ inForm, start, end int }

// FindTables takes a text with its readable view.
func FindTables(original string, v view.View) *Tables {
	t := &Tables{Form: v.Text, original: original, view: v}
	for _, table := range t.find() {
		t.tables = append(t.tables, cellTable{cellsOf(v.Text, table.Slots), table.ShowsNames})
	}
	if slices.ContainsFunc(t.tables, func(table cellTable) bool { return !table.showsNames }) {
		t.writeForm()
	}
	return t
}

// find returns the tables in each string of JSON, those in the rest of the text, and last the JSON's own records.
func (t *Tables) find() (found []tables.Table) {
	text, position := t.view.Text, 0
	var leaves []view.Slot
	hasRecords := records.MatchString(text)
	if hasRecords || strings.Contains(t.original, `\n`) {
		leaves = t.jsonSlots()
	}
	counts := map[string]int{}
	for _, leaf := range leaves {
		counts[pathKey(leaf.Names)]++
		if !strings.Contains(text[leaf.Start:leaf.End], "\n") {
			continue
		}
		if inner := tables.Find(text, leaf.Start, leaf.End, isKnown); inner != nil {
			found, position = append(append(found, tables.Find(text, position, leaf.Start, isKnown)...), inner...), leaf.End
		}
	}
	found = append(found, tables.Find(text, position, len(text), isKnown)...)
	leaves = slices.DeleteFunc(leaves, func(leaf view.Slot) bool {
		return !hasRecords || len(leaf.Names) == 0 || counts[pathKey(leaf.Names)] < fewestRecords
	})
	if len(leaves) > 0 {
		found = append(found, tables.Table{Slots: leaves, ShowsNames: true})
	}
	return found
}

func pathKey(names []string) string { return strings.Join(names, "\x00") }

func (t *Tables) jsonSlots() []view.Slot {
	slots := view.JSONSlots(t.original)
	for at, slot := range slots {
		slots[at].Start, slots[at].End = t.view.Located(slot.Start, slot.End)
	}
	return slots
}

// cellsOf gives the slots whose plain names are the same one heading.
func cellsOf(text string, slots []view.Slot) []cell {
	cells, asWritten, asPlain := make([]cell, len(slots)), map[string]*heading{}, map[string]*heading{}
	for at, slot := range slots {
		key := pathKey(slot.Names)
		if asWritten[key] == nil {
			path := make([]string, len(slot.Names))
			for depth, name := range slot.Names {
				path[depth] = plain(name)
			}
			if asPlain[pathKey(path)] == nil {
				asPlain[pathKey(path)] = headingOf(path)
			}
			asWritten[key] = asPlain[pathKey(path)]
		}
		cells[at] = newCell(asWritten[key], slot.Start, text[slot.Start:slot.End])
	}
	return cells
}

func (t *Tables) writeForm() {
	var form strings.Builder
	write := func(label string, start, end int) {
		form.WriteString(label)
		t.stretches = append(t.stretches, stretch{form.Len(), start, end})
		form.WriteString(t.view.Text[start:end])
	}
	position, lineBreak := 0, ""
	allowance := 1000 // long names over short cells must not multiply the model's work
	for _, table := range t.tables {
		if table.showsNames {
			continue
		}
		for _, c := range table.cells {
			if between := t.view.Text[position:c.start]; position == 0 || !betweenCells.MatchString(between) {
				write(lineBreak, position, c.start)
			} else if strings.Contains(between, "\n") {
				form.WriteByte('\n')
			}
			position, lineBreak = c.place().End, "\n"
			if c.shape == "blank" || c.isHarmless() {
				continue
			}
			label, name := "\n", c.name()
			length := utf8.RuneCountInString(name)
			if allowance += 4 * utf8.RuneCountInString(c.text); 0 < length && length <= allowance {
				label, allowance = "\n"+name+": ", allowance-length
			}
			write(label, c.start, position)
		}
	}
	write(lineBreak, position, len(t.view.Text))
	t.Form = form.String()
}

// Placed returns mentions in the form as they lie in the view.
func (t *Tables) Placed(mentions []Span) (placed []Span) {
	if t.stretches == nil {
		return mentions
	}
	for _, mention := range mentions {
		at := sort.Search(len(t.stretches), func(at int) bool { return t.stretches[at].inForm > mention.Start })
		for at = max(at-1, 0); at < len(t.stretches) && t.stretches[at].inForm < mention.End; at++ {
			s := t.stretches[at]
			start, end := max(mention.Start-s.inForm+s.start, s.start), min(mention.End-s.inForm+s.start, s.end)
			if start < end && strings.Trim(t.view.Text[start:end], space) != "" {
				placed = append(placed, mention.at(start, end))
			}
		}
	}
	return placed
}

// ownColumns returns the values in the columns that the policy masks, and those in the columns that it allows.
func (t *Tables) ownColumns(p *Policy) (masked, allowed []Span) {
	if !p.hasColumns() {
		return nil, nil
	}
	for _, table := range append(slices.Clip(t.tables), cellTable{cells: cellsOf(t.view.Text, t.jsonSlots())}) {
		for _, c := range table.cells {
			if r := p.columnRule(c.path); r != nil && r.label == "" {
				allowed = append(allowed, c.place())
			} else if r != nil && c.shape != "blank" {
				masked = append(masked, c.labelled(r.name, []string{r.label})...)
			}
		}
	}
	return masked, allowed
}

// AllowedCells returns a test for whether a span of the text itself lies in a column that the policy allows.
func (p *Policy) AllowedCells(text string) func(Span) bool {
	var allowed []Span
	if p.hasColumns() {
		v := view.Readable(text)
		_, allowed = FindTables(text, v).ownColumns(p)
		for at, span := range allowed {
			allowed[at] = span.at(v.Original(span.Start, span.End))
		}
	}
	return newRanges(allowed).cover
}

// judged returns what the columns imply, and the mentions that they leave. ruled is what the built-in rules found.
func (t *Tables) judged(mentions, ruled []Span) []Span {
	if t.tables == nil {
		return mentions
	}
	var implied, kept []Span
	found := merge(slices.Concat(ruled, mentions))
	for _, table := range t.tables {
		all, cells := columns{}, table.cells
		for number := range cells {
			c, end := &cells[number], cells[number].place().End
			at := sort.Search(len(found), func(at int) bool { return found[at].End > c.start })
			for c.found = nil; at < len(found) && found[at].Start < end; at++ {
				c.found = append(c.found, found[at].at(max(found[at].Start, c.start), min(found[at].End, end)))
			}
			all.count(c)
		}
		for _, c := range cells {
			if all.isKept(&c) {
				kept = append(kept, c.place())
			} else {
				implied = append(implied, all.implied(&c)...)
			}
		}
	}
	return append(implied, slices.DeleteFunc(mentions, newRanges(kept).cover)...)
}
