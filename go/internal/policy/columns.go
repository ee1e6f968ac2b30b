package policy

import (
	"regexp"
	"slices"
	"strings"
)

const (
	columnRuleName                          = "column" // of the rule in what a column implies
	maxColumns, maxLooks                    = 10_000, 1000
	fewestToMask, fewestAlike, fewestToKeep = 2, 3, 8
	// The model finds a date or a short number by its context alone, which is the same all down a column. So the column
	// is masked or kept whole, and a quarter of its dates are enough to mask it.
	shareToMask, shareToKeep       = 0.5, 0.25
	shareOfALayout, shareOfAPhrase = 0.2, 0.05
	mostWordsOfAThing, mostThings  = 5, 100
)

var (
	spacedWord = regexp.MustCompile(`[^ \t\r\n,]+`)
	codeLayout = regexp.MustCompile(`^#?(?:0+|[0_/-]*a[a0_/-]*)$`)
)

// cell is a value under its column's name. It and the spans in found lie in the readable view.
type cell struct {
	*heading
	start int
	text  string
	shape string
	named *personalKind // the kind that the column's name gives, if the value could be of it
	found []Span
}

func newCell(h *heading, start int, text string) cell {
	value := strings.Trim(text, space)
	c := cell{heading: h, start: start, text: text, shape: shapeOf(value)}
	for _, kind := range h.personal {
		if c.named == nil && c.shape != "blank" && c.shape != "prose" && kind.value.MatchString(value) {
			c.named = kind
		}
	}
	return c
}

func (c *cell) place() Span { return Span{Start: c.start, End: c.start + len(c.text)} }

func (c *cell) words() int { return len(spacedWord.FindAllStringIndex(c.text, -1)) }

// name returns what the model reads before the value, if anything.
func (c *cell) name() string {
	if (c.isEvent || c.isQuantity || c.isThing) && c.shape != "date" && is("grouped", strings.Trim(c.text, space)) {
		return ""
	}
	return c.context
}

// isHarmless reports whether the value is a measure, an event's date or a quantity.
func (c *cell) isHarmless() bool {
	switch c.shape {
	case "measure":
		return c.named == nil
	case "date", "epoch":
		return c.isEvent
	case "short", "decimal":
		return c.isQuantity
	}
	return false
}

// look is what a thing shares with others in its column: its few words, or a code's layout. It is empty for the rest.
func (c *cell) look() string {
	switch {
	case !c.isThing || c.shape == "prose" || c.shape == "address" || c.shape == "blank":
		return ""
	case !c.isPhrase():
		return strings.Map(layoutOf, c.text)
	case c.words() <= mostWordsOfAThing:
		return c.text
	}
	return ""
}

func (c *cell) isPhrase() bool {
	return c.shape == "words" || c.shape == "code" && strings.Contains(c.text, " ")
}

func layoutOf(r rune) rune {
	switch {
	case '0' <= r && r <= '9':
		return '0'
	case 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z':
		return 'a'
	}
	return r
}

func (c *cell) isFoundWhole() bool {
	position := 0
	for _, span := range c.found {
		if hasWord(c.text[position : span.Start-c.start]) {
			return false
		}
		position = span.End - c.start
	}
	return c.found != nil && !hasWord(c.text[position:])
}

// labelled gives each label a word, and the last one the words that are left.
func (c *cell) labelled(rule string, labels []string) (spans []Span) {
	places := spacedWord.FindAllStringIndex(c.text, len(labels))
	for at, place := range places {
		if at == len(places)-1 {
			place[1] = len(strings.TrimRight(c.text, space))
		}
		if len(places) == 1 {
			place[0] = len(c.text) - len(strings.TrimLeft(c.text, space))
		}
		spans = append(spans, Span{Start: c.start + place[0], End: c.start + place[1], Label: labels[at], Confidence: 1, Rule: rule})
	}
	return spans
}

// tally is what the detector found in one column.
type tally struct {
	values, found, withLook, mostWords int
	shapes, looks                      map[string]int
	labels                             map[string]*votes // for each shape, the labels of the values that were found whole
}

type votes struct {
	counts map[string]int
	order  []string // of two with equal counts, the earlier wins
	winner []string
}

// columns holds the tallies of one table. In JSON, the values under one path of keys are a column.
type columns map[*heading]*tally

// count notes what the detector found in a value.
func (all columns) count(c *cell) {
	if all[c.heading] == nil && len(all) == maxColumns || c.isProse || c.shape == "blank" {
		return
	}
	if all[c.heading] == nil {
		all[c.heading] = &tally{shapes: map[string]int{}, looks: map[string]int{}, labels: map[string]*votes{}}
	}
	t := all[c.heading]
	t.values++
	t.shapes[c.shape]++
	if look := c.look(); look != "" && (t.looks[look] > 0 || len(t.looks) < maxLooks) {
		t.looks[look]++
		t.withLook++
	}
	if c.shape != "prose" && c.isFoundWhole() {
		if t.labels[c.shape] == nil {
			t.labels[c.shape] = &votes{counts: map[string]int{}}
		}
		t.labels[c.shape].add(c.found)
		t.found, t.mostWords = t.found+1, max(t.mostWords, c.words())
	}
}

func (v *votes) add(found []Span) {
	labels := ""
	for _, span := range found {
		labels += span.Label + " "
	}
	if v.counts[labels]++; v.counts[labels] == 1 {
		v.order = append(v.order, labels)
	}
}

func (v *votes) commonest() []string {
	if v.winner == nil {
		v.winner = strings.Fields(slices.MaxFunc(v.order, func(a, b string) int { return v.counts[a] - v.counts[b] }))
	}
	return v.winner
}

func (t *tally) reaches(count int, share float64) bool {
	return float64(count) >= share*float64(t.values)
}

func (t *tally) isAll(shape string) bool { return t.reaches(t.shapes[shape], 0.9) }

func (t *tally) isMostlyFound() bool {
	return t.found >= fewestToMask && (t.reaches(t.found, shareToMask) || t.isAll("date") && t.reaches(t.found, shareToKeep))
}

// isUsualThing reports whether the value recurs or has a common layout, in a column of things.
//
// If the model finds most of the column, its name may be wrong. Then we believe the name only of a few words that fill
// the column, and of codes: not of dates, nor of digits in groups, as phone numbers have them.
func (t *tally) isUsualThing(c *cell) bool {
	isPlain := len(c.found) < 2 && c.words() <= 2 // no full name, and no remark about someone
	alike, share := t.looks[c.look()], shareOfALayout
	if c.isPhrase() {
		share = shareOfAPhrase
	}
	switch {
	case alike < fewestAlike || !t.reaches(alike, share) && !(c.isPhrase() && isPlain):
		return false
	case !t.isMostlyFound():
		return true
	case c.isPhrase():
		return isPlain && len(t.looks) <= min(t.withLook/fewestAlike, mostThings)
	}
	return codeLayout.MatchString(c.look())
}

// isKept reports whether the value stays, whatever the model found in it. Rules still apply.
func (all columns) isKept(c *cell) bool {
	if c.isHarmless() {
		return true
	}
	t := all[c.heading]
	if t == nil || c.named != nil {
		return false
	}
	if t.isUsualThing(c) {
		return true
	}
	return !t.isMostlyFound() && (c.shape == "date" || c.shape == "short" || c.shape == "decimal") &&
		t.values >= fewestToKeep && t.isAll(c.shape) && !t.reaches(t.found, shareToKeep)
}

// implied returns what the column says that the value is: by its name, or by the values that look like this one.
func (all columns) implied(c *cell) []Span {
	t := all[c.heading]
	switch {
	case c.named != nil && c.named.inParts && c.isFoundWhole():
		return nil
	case c.named != nil:
		return c.labelled(columnRuleName, c.named.labels)
	case t == nil || t.labels[c.shape] == nil || !t.isMostlyFound() || c.words() > t.mostWords+2:
		return nil
	case c.shape != "date" && c.isFoundWhole():
		return nil
	}
	return c.labelled(columnRuleName, t.labels[c.shape].commonest())
}
