package policy

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/piicrf/piicrf/go/internal/text/view"
)

var typeName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]{0,63}$`)

type table = map[string]any

// file is what a user's policy file adds to its base, and what it allows.
type file struct {
	path              string
	labels            []string
	rules, allowRules []*rule
	denied, allowed   values
	columns           []columnRule
	leftOut           map[string]int // the line that names each type
}

// reader checks a policy file, and keeps its first fault. Messages never quote a value or a pattern, which may be secret.
type reader struct {
	*file
	lines []string
	err   error
}

// Parse reads a policy file. An error gives the name and the line.
func Parse(name, source string) (*Policy, error) {
	source = strings.TrimPrefix(source, "\ufeff")
	f := &reader{file: &file{path: name, denied: values{ignoreCase: true}, leftOut: map[string]int{}}}
	for _, line := range strings.Split(source, "\n") {
		f.lines = append(f.lines, strings.ReplaceAll(strings.TrimSpace(line), " ", ""))
	}
	var top table
	if err := toml.Unmarshal([]byte(source), &top); err != nil {
		f.fail(faultyLine(source, err), "this is not valid TOML; write a pattern in single quotes, and give each key once")
		return nil, f.err
	}
	f.checkKeys(top, 0, "allow", "base", "rule")
	if base, given := top["base"]; given && base != Broad.name && base != Personal.name {
		f.fail(f.line("base", 0), `base must be "broad" or "personal"`)
	}
	entries, ok := listOf[table](top["rule"])
	if !ok {
		f.fail(f.line("rule", 0), "write each rule under a [[rule]] of its own")
	}
	line := 0
	for _, entry := range entries {
		line = f.line("rule", line)
		f.addRule(entry, line)
	}
	if allow, given := top["allow"]; given {
		f.addAllowed(allow, f.line("allow", 0))
	}
	if f.err != nil {
		return nil, f.err
	}
	return newPolicy(name, top["base"] == Personal.name, []*file{f.file}), nil
}

// faultyLine finds a repeated key too, which the reader gives no position: it is where the same error first comes.
func faultyLine(source string, err error) int {
	if decodeError := new(toml.DecodeError); errors.As(err, &decodeError) {
		line, _ := decodeError.Position()
		return line
	}
	lines := strings.SplitAfter(source, "\n")
	for count := range lines {
		if early := toml.Unmarshal([]byte(strings.Join(lines[:count], "")), new(table)); early != nil && early.Error() == err.Error() {
			return count
		}
	}
	return len(lines)
}

func (f *reader) addRule(entry table, line int) {
	f.checkKeys(entry, line, "columns", "label", "pattern", "values")
	label, _ := entry["label"].(string)
	if !typeName.MatchString(label) {
		place := line
		if entry["label"] != nil {
			place = f.line("label", line)
		}
		f.fail(place, `a rule needs a label of letters, digits and underscores, such as "EMPLOYEEID"`)
	}
	f.labels = append(f.labels, label)
	name := fmt.Sprintf("policy:%d", line)
	if entry["pattern"] != nil {
		f.rules = append(f.rules, f.rule(name, label, entry["pattern"], f.line("pattern", line)))
	}
	denied, columns := f.values(entry, line), f.columnRules(entry, line, label, name)
	f.columns = append(f.columns, columns...)
	if entry["pattern"] == nil && len(denied) == 0 && len(columns) == 0 {
		f.fail(line, "a rule needs a pattern, values or columns")
	}
	for _, value := range denied {
		f.denied.add(value, Span{Label: label, Confidence: 1, Rule: name})
	}
}

func (f *reader) addAllowed(content any, line int) {
	allow, ok := content.(table)
	if !ok {
		f.fail(line, "write what is allowed under one [allow]")
	}
	f.checkKeys(allow, line, "columns", "patterns", "types", "values")
	for _, value := range f.values(allow, line) {
		f.allowed.add(value, Span{})
	}
	for _, pattern := range f.strings(allow, "patterns", line) {
		f.allowRules = append(f.allowRules, f.rule("", "", pattern, f.line("patterns", line)))
	}
	f.columns = append(f.columns, f.columnRules(allow, line, "", "")...)
	for _, label := range f.strings(allow, "types", line) {
		f.leftOut[label] = f.line("types", line)
	}
}

func (f *reader) rule(name, label string, content any, line int) *rule {
	source, ok := content.(string)
	if !ok {
		f.fail(line, "a pattern must be one string")
	}
	pattern, err := regexp.Compile(source)
	if err != nil {
		cause := new(syntax.Error)
		errors.As(err, &cause)
		f.fail(line, fmt.Sprintf("bad pattern (%s); RE2 has no lookaround and no backreferences", cause.Code))
		return nil
	}
	if pattern.MatchString("") {
		f.fail(line, "a pattern matches the empty text; make it need at least one character")
	}
	return &rule{name: name, label: label, pattern: pattern, groups: []int{max(pattern.SubexpIndex("value"), 0)}, multiline: true}
}

func (f *reader) values(entry table, line int) []string {
	all := f.strings(entry, "values", line)
	for at, value := range all {
		if value = strings.Trim(value, " \t\r\n"); value == "" || longer(value, MaxValueLength) {
			f.fail(f.line("values", line), fmt.Sprintf("each value must have 1 to %d characters", MaxValueLength))
		}
		all[at] = view.Readable(value).Text
	}
	return all
}

func (f *reader) columnRules(entry table, line int, label, name string) (rules []columnRule) {
	for _, written := range f.strings(entry, "columns", line) {
		readings := columnReadings(written, label, name)
		if readings == nil {
			f.fail(f.line("columns", line), `give a column as its name, or as keys with dots between them and no index, such as "orders.note"`)
		}
		rules = append(rules, readings...)
	}
	return rules
}

func (f *reader) strings(entry table, key string, line int) []string {
	all, ok := listOf[string](entry[key])
	if !ok {
		f.fail(f.line(key, line), key+` must be a list of strings, such as ["a", "b"]`)
	}
	return all
}

// listOf reads an absent entry as an empty list.
func listOf[Item any](content any) (list []Item, ok bool) {
	items, ok := content.([]any)
	for _, content := range items {
		item, ok := content.(Item)
		if !ok {
			return nil, false
		}
		list = append(list, item)
	}
	return list, ok || content == nil
}

func (f *reader) checkKeys(entry table, line int, known ...string) {
	for _, key := range slices.Sorted(maps.Keys(entry)) {
		if !slices.Contains(known, key) {
			f.fail(f.line(key, line), "unknown key; here the keys are "+strings.Join(known, ", "))
		}
	}
}

// line returns the first line after the given one that starts with a key or its table. TOML readers keep no positions.
func (f *reader) line(key string, after int) int {
	starts := []string{key + "=", key + ".", `"` + key + `"=`, "[" + key + "]", "[[" + key + "]]"}
	for at := after; at < len(f.lines); at++ {
		if slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(f.lines[at], start) }) {
			return at + 1
		}
	}
	return max(after, 1)
}

func (f *reader) fail(line int, message string) {
	if f.err == nil {
		f.err = fmt.Errorf("%s, line %d: %s", f.path, line, message)
	}
}
