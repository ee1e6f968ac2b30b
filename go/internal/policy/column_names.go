package policy

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	maxNameLength = 64
	maxCellLength = 200 // a longer value is prose
	space         = " \t\r\n"
)

// personalKind is one kind of personal column.
type personalKind struct {
	labels       []string
	inParts      bool
	names, value *regexp.Regexp
}

// namesOfColumns is columns.toml, ready for use. That file says what each part means.
type namesOfColumns struct {
	personal []*personalKind
	labels   []string
	patterns map[string]*regexp.Regexp
}

var columnNames = sync.OnceValue(func() namesOfColumns {
	var d struct {
		Suffix        string
		Names, Values map[string]string
		Personal      []struct {
			Labels, Names, Value string
			InParts              bool `toml:"in_parts"`
		}
	}
	readDataFile("columns.toml", &d)
	anyOf := func(names string) string { return "(?:" + strings.Join(strings.Fields(names), "|") + ")" }
	whole := func(pattern string) *regexp.Regexp {
		return regexp.MustCompile("^(?:" + wrapping.ReplaceAllLiteralString(pattern, "") + ")$")
	}
	n := namesOfColumns{patterns: map[string]*regexp.Regexp{}}
	for name, pattern := range d.Values {
		n.patterns[name] = whole(pattern)
	}
	personal := ""
	for _, e := range d.Personal {
		ending := regexp.MustCompile("(?:^|_)" + anyOf(e.Names) + d.Suffix + "$")
		n.personal = append(n.personal, &personalKind{strings.Fields(e.Labels), e.InParts, ending, whole(e.Value)})
		n.labels, personal = append(n.labels, strings.Fields(e.Labels)...), personal+" "+e.Names
	}
	for kind, end := range map[string]string{"event": "(?:_|$)", "birth": "(?:_|$)", "quantity": "$", "thing": "$"} {
		n.patterns[kind] = regexp.MustCompile("(?:^|_)" + anyOf(d.Names[kind]) + end)
	}
	word := anyOf(strings.Join([]string{personal, d.Names["event"], d.Names["quantity"], d.Names["thing"], d.Names["other"], d.Names["qualifier"]}, " "))
	n.patterns["listed"] = whole(word + "(?:_" + word + ")*" + d.Suffix)
	n.patterns["personal"] = regexp.MustCompile("(?:^|_)" + anyOf(personal) + d.Suffix + "$")
	n.patterns["prose"], n.patterns["vague"] = whole(anyOf(d.Names["prose"])), whole(anyOf(d.Names["vague"]))
	return n
})

func is(kind, name string) bool { return columnNames().patterns[kind].MatchString(name) }

// plain makes birthDate, Birth Date and BIRTH-DATE (ISO) all birth_date.
func plain(written string) string {
	name := []rune(strings.Trim(written, space))
	name = name[max(len(name)-maxNameLength, 0):]
	if remark := slices.IndexFunc(name, func(r rune) bool { return r == '(' || r == '[' }); remark > 0 {
		name = name[:remark]
	}
	isSmall := func(at int) bool { return at >= 0 && at < len(name) && 'a' <= name[at] && name[at] <= 'z' }
	isCapital := func(at int) bool { return at >= 0 && 'A' <= name[at] && name[at] <= 'Z' }
	var spaced strings.Builder
	for at, r := range name {
		if isSmall(at-1) && (isCapital(at) || '0' <= r && r <= '9') || isCapital(at-1) && isCapital(at) && isSmall(at+1) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
	}
	return Fold(strings.Join(strings.FieldsFunc(spaced.String(), func(r rune) bool { return !inNames.has(r) }), "_"))
}

var inNames = runeRanges{'0', '9', 'A', 'Z', 'a', 'z', 0xc0, 0x1fff, 0x3040, 0xd7ff}

// heading is what the keys above a value say.
type heading struct {
	path                                  []string // plain
	context                               string   // the name that the model reads before the value
	personal                              []*personalKind
	isProse, isEvent, isQuantity, isThing bool
}

func headingOf(path []string) *heading {
	h, key := &heading{path: path}, ""
	if len(path) > 0 {
		key = path[len(path)-1]
	}
	h.isProse = key == "" || is("prose", key)
	if h.isProse || strings.Trim(key, "0123456789") == "" { // a column without a name goes by its number
		return h
	}
	if h.context = key; is("vague", key) {
		h.context = strings.Trim(strings.Join(path[max(len(path)-2, 0):], "_"), "_")
	}
	for _, kind := range columnNames().personal {
		if kind.names.MatchString(h.context) {
			h.personal = append(h.personal, kind)
		}
	}
	if h.personal == nil && !is("birth", h.context) {
		names := func(kind string) bool { return is(kind, h.context) || is(kind, key) }
		h.isEvent, h.isQuantity, h.isThing = names("event"), names("quantity"), names("thing")
	}
	return h
}

// shapeOf returns one of the shapes in columns.toml, or "blank", or "prose".
func shapeOf(value string) string {
	if longer(value, maxCellLength) {
		return "prose"
	}
	if is("blank", value) {
		return "blank"
	}
	shapes := columnNames().patterns["shapes"]
	if groups := shapes.FindStringSubmatch(value); groups != nil {
		return shapes.SubexpNames()[1+slices.Index(groups[1:], value)]
	}
	return "prose"
}

var notAName = regexp.MustCompile(`@|^[^A-Za-z\x{c0}-\x{10ffff}]*[0-9]|(?:[0-9][^0-9]*){3}`)

// isKnown reports whether a cell holds only words that columns.toml lists, or names a personal column.
func isKnown(text string) bool {
	if longer(text, maxNameLength) || notAName.MatchString(text) {
		return false
	}
	name := plain(text)
	return is("listed", name) || is("personal", name)
}

// columnRule is a column or a JSON path that a policy file masks, or allows if it has no label.
type columnRule struct {
	keys        []string // "*" stands for any one key
	isRooted    bool
	label, name string
}

var anyItem, oneItem = strings.NewReplacer("[]", "", "[*]", ""), regexp.MustCompile(`\[[-0-9:?'"]`)

// columnReadings takes a.b as a path, and as the name of one column. What is neither has no reading.
func columnReadings(written, label, name string) []columnRule {
	path, isRooted := strings.CutPrefix(anyItem.Replace(written), "$.")
	keys := strings.Split(path, ".")
	for at, key := range keys {
		if key != "*" {
			keys[at] = plain(key)
		}
	}
	if slices.Contains(keys, "") || oneItem.MatchString(path) {
		return nil
	}
	readings := []columnRule{{keys, isRooted, label, name}}
	if !isRooted && !slices.Contains(keys, "*") {
		readings = append(readings, columnRule{[]string{plain(path)}, false, label, name})
	}
	return readings
}

// covers holds below a path that is masked, but not below one that is allowed, since nobody may know what is there.
func (r columnRule) covers(path []string) bool {
	last := len(path) - len(r.keys)
	for start := 0; start <= last && (start == 0 || !r.isRooted); start++ {
		isEqual := slices.EqualFunc(r.keys, path[start:start+len(r.keys)], func(a, b string) bool { return a == "*" || a == b })
		if isEqual && (r.label != "" || start == last) {
			return true
		}
	}
	return false
}
