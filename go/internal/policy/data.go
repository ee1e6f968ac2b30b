package policy

import (
	"embed"
	"regexp"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

//go:embed data/*.toml
var dataFiles embed.FS

// data is the content of rules.toml and personal.toml, which say what each field means.
type data struct {
	Fragments, Patterns, Cues map[string]string
	Rule, Harmless            []struct {
		Label, Labels, Needs, Checksum string
		Multiline                      bool
		Pattern, Require, Unless       string
		UnlessBefore                   string `toml:"unless_before"`
		UnlessAfter                    string `toml:"unless_after"`
		UnlessPath                     bool   `toml:"unless_path"`
	}
}

// knowledge is the data, ready for use.
type knowledge struct {
	rules, harmless []*rule
	patterns        map[string]*regexp.Regexp
	cues            map[string]map[string]bool
}

var builtin = sync.OnceValue(func() *knowledge {
	var d data
	for _, name := range []string{"data/rules.toml", "data/personal.toml"} {
		content, err := dataFiles.ReadFile(name)
		if err == nil {
			err = toml.Unmarshal(content, &d)
		}
		if err != nil {
			panic(err) // the files are part of the program
		}
	}
	k := &knowledge{patterns: map[string]*regexp.Regexp{}, cues: map[string]map[string]bool{}}
	for name, pattern := range d.Patterns {
		k.patterns[name] = d.compile(pattern)
	}
	for name, cues := range d.Cues {
		k.cues[name] = map[string]bool{}
		for _, cue := range strings.Split(cues, ",") {
			k.cues[name][strings.TrimSpace(cue)] = true
		}
	}
	for _, entry := range append(d.Rule, d.Harmless...) {
		r := &rule{
			label: entry.Label, labels: strings.Fields(entry.Labels), needs: strings.Fields(d.expand(entry.Needs, " ")),
			multiline: entry.Multiline, checksum: checksums[entry.Checksum], pattern: d.compile(entry.Pattern),
			require: d.compile(entry.Require), unless: d.compile(entry.Unless),
			unlessBefore: d.compile(entry.UnlessBefore), unlessAfter: d.compile(entry.UnlessAfter), unlessPath: entry.UnlessPath,
		}
		for group := range r.pattern.NumSubexp() {
			r.groups = append(r.groups, group+1)
		}
		if r.label != "" {
			k.rules = append(k.rules, r)
		} else {
			k.harmless = append(k.harmless, r)
		}
	}
	return k
})

var wrapping, fragment = regexp.MustCompile(`\r?\n *`), regexp.MustCompile(`<<[a-z_]+>>`)

// expand unwraps a string, and fills in its fragments.
func (d *data) expand(text, joint string) string {
	return fragment.ReplaceAllStringFunc(wrapping.ReplaceAllLiteralString(text, joint), func(name string) string {
		name = strings.Trim(name, "<>")
		return d.expand(d.Fragments[name]+d.Patterns[name], joint)
	})
}

func (d *data) compile(pattern string) *regexp.Regexp {
	if pattern == "" {
		return nil
	}
	return regexp.MustCompile(d.expand(pattern, ""))
}

func matches(name, text string) bool { return builtin().patterns[name].MatchString(text) }
