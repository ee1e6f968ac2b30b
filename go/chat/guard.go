package chat

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// idDigits is the length of the hexadecimal id with which a keyed placeholder's name ends.
const idDigits = 8

// IsSecret says whether values of this type open something, and so are neither shown nor sent to another host.
func IsSecret(label string) bool {
	return label == "PASSWORD" || label == "SECURITYTOKEN" || label == "PIN"
}

// guard knows which keyed placeholders an answer may have, and where. It goes by their ids, which survive whatever
// the model does to the brackets and the letter case.
type guard struct {
	names    map[string]string // of the placeholders that can be restored, by id
	secrets  map[string]bool   // ids
	literals map[string]bool   // ids in the user's own texts, which the model may copy
	hosts    map[secretAtHost]bool
}

// secretAtHost says that the user's texts have a secret in a URL of this host. The host is as the model saw it.
type secretAtHost struct{ id, host string }

func newGuard() *guard {
	return &guard{map[string]string{}, map[string]bool{}, map[string]bool{}, map[secretAtHost]bool{}}
}

func (g *guard) addPlaceholder(placeholder string) {
	name := strings.Trim(placeholder, `\"[]`)
	for _, id := range ids(name) {
		g.names[id] = name
		if IsSecret(strings.TrimSuffix(name, "_"+id)) {
			g.secrets[id] = true
		}
	}
}

// learn reads a passage that the model did not write.
func (g *guard) learn(p *passage, replaced []replacement) {
	for _, id := range ids(p.view) {
		g.literals[strings.Clone(id)] = true
	}
	secrets := map[string]bool{}
	for _, r := range replaced {
		if IsSecret(r.Label) {
			for _, id := range ids(r.placeholder) {
				secrets[id], g.secrets[id] = true, true // its name may have the type that it was first found with
			}
		}
	}
	if len(secrets) == 0 {
		return
	}
	for leaf, edits := range p.byLeaf(replaced) {
		for word := range words(string(apply(p.text(leaf), edits))) {
			for use := range urlUses(word, secrets) {
				g.hosts[secretAtHost{strings.Clone(use.id), strings.Clone(use.host)}] = true
			}
		}
	}
}

// checkURL returns an error if a word is a URL that would take a secret to a host that it did not come with.
func (g *guard) checkURL(word string) error {
	for use := range urlUses(word, g.secrets) {
		if !g.hosts[use] {
			return fmt.Errorf("the model put the secret [%s] into a URL of a host that it did not come with, so its tool "+
				"call was withheld; have the command read the secret from a variable or a file", g.names[use.id])
		}
	}
	return nil
}

// leftOver matches a keyed placeholder's label and id, and its closing bracket if it has one.
var leftOver = regexp.MustCompile(`([A-Z][A-Z0-9]+)\\*_([0-9a-f]{8})(?:(\\*\]|%5[Dd])|[^0-9A-Za-z]|$)`)

// checkRestored returns an error if a word of a tool call still has a keyed placeholder after restoring.
func (g *guard) checkRestored(word string) error {
	for _, match := range leftOver.FindAllStringSubmatch(word, -1) {
		label, id, bracket := match[1], match[2], match[3]
		// Without brackets, a name such as BUILD_20240131 is more likely the model's own.
		if !g.literals[id] && (bracket != "" || strings.ContainsAny(id, "abcdef")) {
			return fmt.Errorf("the model's tool call has the placeholder [%s_%s], which cannot be restored because its value "+
				"is no longer in the conversation, so the call was withheld; have the model read the value again", label, id)
		}
	}
	return nil
}

// ids yields each id of a keyed placeholder in lower case, with the offset of the underscore before it. Like the
// restorer, it does not care what follows.
func ids(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := range len(text) - idDigits {
			if text[at] != '_' {
				continue
			}
			id := text[at+1 : at+1+idDigits]
			if strings.Trim(id, "0123456789abcdefABCDEF") == "" && !yield(at, strings.ToLower(id)) {
				return
			}
		}
	}
}

// hostInURL matches a host after two slashes, a domain before a path or a query, or a URL that was masked whole.
var hostInURL = regexp.MustCompile(`(?i)\\*/\\*/(?:[^/?#]*@)?([^/?#\\,;)]+)` +
	`|((?:[\w-]+\.)+[\w-]+(?::\d+)?)\\*[/?]` +
	`|((?:URL|IPADDRESS)\\*_[0-9a-f]{8})`)

// urlUses yields each secret in a word with each host that stands before it, or whose password it is.
func urlUses(word string, secrets map[string]bool) iter.Seq[secretAtHost] {
	return func(yield func(secretAtHost) bool) {
		var urls [][]int
		for at, id := range ids(word) {
			if !secrets[id] {
				continue
			}
			if urls == nil {
				urls = append([][]int{}, hostInURL.FindAllStringSubmatchIndex(word, maxURLsInWord)...)
			}
			for _, url := range urls {
				// Only one of the pattern's groups has matched. The others are at -1.
				start, end := max(url[2], url[4], url[6]), slices.Max(url[2:])
				if url[0] < at && !yield(secretAtHost{id, strings.ToLower(word[start:end])}) {
					return
				}
			}
		}
	}
}

// maxURLsInWord keeps the time linear. The first URL is the one that a client would call.
const maxURLsInWord = 8

// wordEnds finds where words end in a text that may be JSON or Markdown. A URL lies within one word.
type wordEnds struct {
	previous byte
	inLink   bool // in the target of a Markdown link, where a quotation mark ends nothing
}

// at takes the text's next byte, and says whether it is the last of a word.
func (w *wordEnds) at(b byte) bool {
	escapedSpace := w.previous == '\\' && (b == 'n' || b == 'r' || b == 't')
	ends := b <= ' ' || escapedSpace || !w.inLink && strings.IndexByte("\"'`<>", b) >= 0
	w.inLink = !ends && (w.inLink || w.previous == ']' && b == '(')
	w.previous = b
	return ends
}

// words cuts a text after the last byte of each word.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		var ends wordEnds
		start := 0
		for at := range len(text) {
			if ends.at(text[at]) || at == len(text)-1 {
				if !yield(text[start : at+1]) {
					return
				}
				start = at + 1
			}
		}
	}
}
