package masking

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/piicrf/piicrf/go/internal/policy"
	"github.com/piicrf/piicrf/go/internal/text/view"
)

// longMatch, in runs, is how much of a value must match for a text to be masked even if it then differs, as a key
// that was cut short does. The search goes on after such a match, which keeps it linear for values of any length.
const longMatch = 64

// knownValues holds a conversation's values run by run, in lower case, as a tree, and finds them in other texts.
type knownValues struct {
	selection   policy.Selection
	runs        runs
	confidences map[string]float64 // the best of each value so far
	children    map[knownEdge]*knownNode
	mayStart    [256]bool // by a run's first byte; it spares most runs a look at the tree
}

type knownEdge struct {
	parent *knownNode // nil: the root
	run    string
}

type knownNode struct {
	first  *Entity               // the first finding of a value that begins so
	values map[string]knownValue // those that end here, as written or under anyCase
}

const anyCase = ""

type knownValue struct {
	entity *Entity // its finding
	reach  policy.Reach
}

// value has the reach Nowhere if no such value ends at the node.
func (n *knownNode) value(written string) knownValue {
	if value, ok := n.values[anyCase]; ok {
		return value
	}
	return n.values[written]
}

func newKnownValues(selection policy.Selection, exact bool) *knownValues {
	return &knownValues{selection: selection, runs: runs{exact}, confidences: map[string]float64{}, children: map[knownEdge]*knownNode{}}
}

func (k *knownValues) add(entities []Entity) {
	for _, entity := range entities {
		best, isKnown := k.confidences[entity.Text]
		if !k.selection.Repeats || entity.Label == literalLabel || isKnown && best >= entity.Confidence {
			continue
		}
		entity.Text = strings.Clone(entity.Text)
		k.confidences[entity.Text] = entity.Confidence
		forms := views(entity.Text)
		reach := policy.ReachOf(forms[len(forms)-1].Text, entity.Source, entity.Confidence)
		for _, form := range forms {
			k.addForm(form.Text, knownValue{&entity, reach})
		}
		if k.runs.exact {
			k.add(slices.DeleteFunc(piecesOf(entity), func(piece Entity) bool { return !isTelling(piece) }))
		}
	}
}

func (k *knownValues) addForm(form string, value knownValue) {
	plain := strings.Join(strings.FieldsFunc(form, isEscapable), "")
	if k.runs.exact && plain != form && utf8.RuneCountInString(plain) < tellingLength {
		value.reach = min(value.reach, policy.AsWritten) // or %s would be found in it's
	}
	if value.reach == policy.Nowhere {
		return
	}
	var node *knownNode
	for start, end := 0, 0; start < len(form); start = end {
		end = k.runs.end(form, start)
		edge := knownEdge{node, k.runs.key(form[start:end])}
		if node == nil {
			k.allowStart(edge.run)
		}
		if node = k.children[edge]; node == nil {
			node = &knownNode{first: value.entity}
			k.children[edge] = node
		}
	}
	if node.values == nil {
		node.values = map[string]knownValue{}
	}
	if value.reach == policy.AnyCase {
		form = anyCase
	}
	if node.values[form].reach < value.reach {
		node.values[form] = value
	}
}

// allowStart notes the bytes that a run with this key may begin with. Outside ASCII, that may be any.
func (k *knownValues) allowStart(key string) {
	if k.children[knownEdge{nil, key}] != nil {
		return
	}
	for b := range len(k.mayStart) {
		k.mayStart[b] = k.mayStart[b] || b >= utf8.RuneSelf || k.runs.key(string(rune(b))) == key[:1]
	}
}

// views returns the text as it is written, and with its escapes decoded if it has any.
func views(text string) []view.View {
	if decoded := view.Readable(text); decoded.Text != text {
		return []view.View{{Text: text}, decoded}
	}
	return []view.View{{Text: text}}
}

// newInAnswer returns the findings that are more than known values side by side.
func (k *knownValues) newInAnswer(text string, found []Entity) []Entity {
	if len(found) == 0 {
		return nil
	}
	_, rest := sideBySide(text, k.find(text, true))
	return uncovered(found, rest)
}

// spread returns a text's entities with the known values in it. They may overlap.
// In an answer the known values come first, so that the model gets back the placeholders that it wrote.
func (k *knownValues) spread(text string, found []Entity, answer bool) []Entity {
	matches := k.find(text, answer)
	if !answer {
		places := make(map[[2]int]bool, len(found))
		for _, entity := range found {
			places[[2]int{entity.Start, entity.End}] = true
		}
		return slices.Concat(found, slices.DeleteFunc(matches, func(e Entity) bool { return places[[2]int{e.Start, e.End}] }))
	}
	chosen, rest := sideBySide(text, matches)
	return append(chosen, uncovered(slices.Concat(found, matches), rest)...)
}

// sideBySide chooses matches that do not overlap, from the left, and returns the text with spaces in their place.
func sideBySide(text string, matches []Entity) (chosen []Entity, rest string) {
	var blanked strings.Builder
	for _, match := range matches {
		if match.Start >= blanked.Len() {
			chosen = append(chosen, match)
			blanked.WriteString(text[blanked.Len():match.Start])
			blanked.WriteString(strings.Repeat(" ", len(match.Text)))
		}
	}
	return chosen, blanked.String() + text[blanked.Len():]
}

// uncovered keeps the entities of which rest still has more than white space and a final s.
func uncovered(entities []Entity, rest string) []Entity {
	return slices.DeleteFunc(slices.Clone(entities), func(e Entity) bool {
		left := strings.Trim(rest[e.Start:e.End], " \t\r\n")
		return left == "" || left == "s" && e.Text != "s"
	})
}

// find returns the known values that are not allowed where they stand, in order, the longer first.
func (k *knownValues) find(text string, answer bool) (found []Entity) {
	if len(k.children) == 0 {
		return nil
	}
	forms := views(text)
	for _, v := range forms {
		matches := k.matches(v.Text, answer)
		spans := make([]policy.Span, len(matches))
		for at, match := range matches {
			spans[at] = policy.Span{Start: match.Start, End: match.End, Label: match.Label}
		}
		masks := k.selection.Masks(v.Text, spans)
		for at, match := range matches {
			match.Start, match.End = forms[len(forms)-1].Widened(v.Original(match.Start, match.End))
			if match.Start < match.End && masks(spans[at]) {
				match.Text = text[match.Start:match.End]
				found = append(found, match)
			}
		}
	}
	if found != nil {
		isAllowed := k.selection.Policy.AllowedCells(text)
		found = slices.DeleteFunc(found, func(e Entity) bool { return isAllowed(policy.Span{Start: e.Start, End: e.End}) })
	}
	slices.SortStableFunc(found, func(a, b Entity) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	return found
}

// matches returns the longest known value at each place.
func (k *knownValues) matches(text string, answer bool) (matches []Entity) {
	for start, next := 0, 0; start < len(text); start = next {
		next = k.runs.end(text, start)
		if !k.mayStart[text[start]] {
			continue
		}
		if entity, end, isLong := k.longest(text, start, answer); entity != nil {
			match := *entity
			match.Text, match.Start, match.End = text[start:end], start, end
			matches = append(matches, match)
			if isLong {
				next = end
			}
		}
	}
	return matches
}

func (k *knownValues) longest(text string, start int, answer bool) (entity *Entity, end int, isLong bool) {
	var node *knownNode
	for count, runStart := 1, start; runStart < len(text); count++ {
		runEnd := k.runs.end(text, runStart)
		key := k.runs.key(text[runStart:runEnd])
		// A model may have written a placeholder before a final s.
		if stemKey, hasS := strings.CutSuffix(key, "s"); answer && hasS {
			stem, written := k.children[knownEdge{node, stemKey}], text[start:runEnd-1]
			if stem != nil && stem.value(written).reach > policy.Answers && utf8.RuneCountInString(written) > 2 {
				entity, end = stem.value(written).entity, runEnd-1
			}
		}
		if node = k.children[knownEdge{node, key}]; node == nil {
			break
		}
		if count >= longMatch {
			entity, end, isLong = node.first, runEnd, true
		}
		value := node.value(text[start:runEnd])
		if value.entity != nil && (isLong || counts(value.reach, text, start, runEnd, answer)) {
			entity, end = value.entity, runEnd
		}
		runStart = runEnd
	}
	return entity, end, isLong
}

// counts takes whole words. A model may have written a placeholder anywhere, so in an answer it takes more.
func counts(reach policy.Reach, text string, start, end int, answer bool) bool {
	isWhole := !insideWord(text, start) && !insideWord(text, end)
	if reach == policy.Answers {
		return answer && isWhole
	}
	return answer || isWhole || reach == policy.AnyCase && policy.InFileName(text, end)
}

func insideWord(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	return policy.IsWordRune(before) && policy.IsWordRune(after)
}
