package policy

import (
	"cmp"
	"embed"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

//go:embed data/*.toml
var dataFiles embed.FS

// data is the content of the files in data/. common.toml there says what each field means.
type data struct {
	Files                                        []string
	Alphabets, Fragments, Patterns, Cues, Famous map[string]string
	Vendor, Rule, Harmless                       []entry
	Template                                     entry
}

// entry is a rule, or a vendor's row, as it is written.
type entry struct {
	Name, Label, Labels, Needs, Check string
	Prefixes, Rest, Sample            string
	Run                               int
	Multiline                         bool
	Pattern, Require, Unless          string
	UnlessBefore                      string `toml:"unless_before"`
	UnlessAfter                       string `toml:"unless_after"`
	UnlessPath                        bool   `toml:"unless_path"`
	Finds, Leaves                     []string
}

// readDataFile adds a file's tables to those of content, and replaces its lists.
func readDataFile(name string, content any) {
	source, err := dataFiles.ReadFile("data/" + name)
	if err == nil {
		err = toml.Unmarshal(source, content)
	}
	if err != nil {
		panic(err) // the files are part of the program
	}
}

// readData returns all the files as one. Each vendor's row becomes a rule.
func readData() (d data) {
	readDataFile("common.toml", &d)
	var rules []entry
	for _, name := range d.Files {
		readDataFile(name+".toml", &d)
		rules, d.Rule = append(rules, d.Rule...), nil
	}
	for _, row := range d.Vendor {
		d.Rule = append(d.Rule, vendorRule(d.Template, row))
	}
	d.Rule = append(d.Rule, rules...)
	return d
}

func vendorRule(template, row entry) entry {
	prefixes := "(?:" + strings.Join(strings.Fields(regexp.QuoteMeta(row.Prefixes)), "|") + ")"
	filler := strings.NewReplacer("<<prefixes>>", prefixes, "<<rest>>", cmp.Or(row.Rest, template.Rest))
	row.Label, row.Needs = template.Label, strings.ToLower(row.Prefixes)
	row.Pattern, row.Unless = filler.Replace(template.Pattern), filler.Replace(template.Unless)
	row.Finds, row.Leaves = template.Finds, template.Leaves
	return row
}

// knowledge is the data, ready for use.
type knowledge struct {
	rules, harmless []*rule
	labels          []string // of the rules, each once
	patterns        map[string]*regexp.Regexp
	cues            map[string]map[string]bool
	famous          values
}

var builtin = sync.OnceValue(func() *knowledge {
	d := readData()
	k := &knowledge{patterns: map[string]*regexp.Regexp{}, cues: map[string]map[string]bool{}, famous: values{ignoreCase: true}}
	checks := d.checks()
	for _, e := range d.Rule {
		if k.rules = append(k.rules, d.rule(e, checks)); !slices.Contains(k.labels, e.Label) {
			k.labels = append(k.labels, e.Label)
		}
	}
	for _, e := range d.Harmless {
		k.harmless = append(k.harmless, d.rule(e, checks))
	}
	for name, pattern := range d.Patterns {
		k.patterns[name] = d.compile(pattern)
	}
	for name, cues := range d.Cues {
		k.cues[name] = map[string]bool{}
		for _, cue := range strings.Split(cues, ",") {
			k.cues[name][strings.TrimSpace(cue)] = true
		}
	}
	for _, names := range d.Famous {
		for _, name := range strings.Split(names, ",") {
			k.famous.add(strings.Join(strings.Fields(name), " "), Span{})
		}
	}
	return k
})

func (d *data) checks() map[string]func(string) int {
	ibanLengths, commonPairs := map[string]int{}, map[string]bool{}
	for _, country := range strings.Fields(d.Fragments["iban_lengths"]) {
		ibanLengths[country[:2]], _ = strconv.Atoi(country[2:])
	}
	for _, pair := range strings.Fields(d.Fragments["common_pairs"]) {
		commonPairs[pair] = true
	}
	return map[string]func(string) int{
		"luhn":   luhnLength,
		"iban":   func(value string) int { return ibanLength(ibanLengths, value) },
		"random": func(value string) int { return randomLength(commonPairs, value) },
	}
}

func (d *data) rule(e entry, checks map[string]func(string) int) *rule {
	r := &rule{
		name: e.Name, label: e.Label, labels: strings.Fields(d.expand(e.Labels, " ")), needs: strings.Fields(d.expand(e.Needs, " ")),
		multiline: e.Multiline, run: e.Run, check: checks[e.Check], pattern: d.compile(e.Pattern),
		require: d.compile(e.Require), unless: d.compile(e.Unless),
		unlessBefore: d.compile(e.UnlessBefore), unlessAfter: d.compile(e.UnlessAfter), unlessPath: e.UnlessPath,
	}
	for group := range r.pattern.NumSubexp() {
		r.groups = append(r.groups, group+1)
	}
	return r
}

var wrapping, fragment = regexp.MustCompile(`\r?\n *`), regexp.MustCompile(`<<[a-z0-9_]+>>`)

// expand unwraps a string, and fills in its fragments.
func (d *data) expand(text, joint string) string {
	return fragment.ReplaceAllStringFunc(wrapping.ReplaceAllLiteralString(text, joint), func(name string) string {
		return d.expand(d.Fragments[strings.Trim(name, "<>")], joint)
	})
}

func (d *data) compile(pattern string) *regexp.Regexp {
	if pattern == "" {
		return nil
	}
	return regexp.MustCompile(d.expand(pattern, ""))
}

// matches reports whether the text holds a match of one of the files' [patterns].
func matches(name, text string) bool { return builtin().patterns[name].MatchString(text) }
