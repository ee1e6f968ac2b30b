package policy

import (
	"slices"
	"strings"
)

const (
	near                             = 200     // code points: about one record or signature
	cueWords, ownWords, nameCueWords = 4, 7, 2 // how far before a mention its cue may be
	addressGap, addressGapWords      = 60, 4
)

var (
	nameTypes    = []string{"FIRSTNAME", "SURNAME"}
	addressTypes = []string{"BUILDINGNUM", "STREET", "CITY", "STATE", "ZIP", "COUNTRY"}
	// What identifies nobody on its own, with the name of its cues.
	indirect = map[string]string{
		"CITY": "place", "STATE": "place", "COUNTRY": "place", "ZIP": "place",
		"COMPANYNAME": "firm", "URL": "page", "AGE": "age",
	}
	// Always masked, but no sign that a person is being described.
	impersonal = []string{"PASSWORD", "SECURITYTOKEN", "IPADDRESS", "MACADDRESS"}
)

func isName(s Span) bool { return slices.Contains(nameTypes, s.Label) }

// privateMentions is the personal policy's judgement: the model's sorted spans without those that are harmless or
// public. ruled is what the built-in rules found.
func privateMentions(text string, mentions, ruled []Span) []Span {
	mentions = slices.DeleteFunc(slices.Clone(mentions), func(s Span) bool { return isHarmless(text, s) })
	identifiers := slices.DeleteFunc(slices.Concat(mentions, ruled), func(s Span) bool {
		return isName(s) && s.Rule == "" || indirect[s.Label] != "" || slices.Contains(impersonal, s.Label)
	})
	names := privateNames(text, mentions, newRanges(identifiers))
	people, inAddress := newRanges(identifiers, names), newRanges(addresses(text, mentions))
	nameWords, nameStarts, private := map[string]bool{}, map[int]bool{}, map[string]bool{}
	for _, name := range names {
		nameStarts[name.Start] = true
		if longer(name.in(text), 2) {
			nameWords[Fold(name.in(text))] = true
		}
	}
	for _, s := range mentions {
		if indirect[s.Label] != "" && (inAddress.cover(s) || belongsToPerson(text, s, people, nameWords)) {
			private[Fold(s.in(text))] = true
		}
	}
	return slices.DeleteFunc(mentions, func(s Span) bool {
		return isName(s) && !nameStarts[s.Start] || indirect[s.Label] != "" && !private[Fold(s.in(text))]
	})
}

func isHarmless(text string, mention Span) bool {
	return liesWithin(text, mention, func(window string) (found []Span) {
		lower := lowered(window)
		for _, r := range builtin().harmless {
			if r.labels[0] == "*" || slices.Contains(r.labels, mention.Label) {
				found = r.find(found, window, lower)
			}
		}
		return found
	})
}

// liesWithin reports whether a span lies within something that find gives. It sees the surroundings, far less than the text.
func liesWithin(text string, span Span, find func(window string) []Span) bool {
	start := span.Start - len(before(text, span.Start))
	found := find(text[start : span.End+len(after(text, span.End))])
	return newRanges(found).cover(span.at(span.Start-start, span.End-start))
}

// privateNames returns every name but an assistant's and a famous person's. The parts of one name are judged together.
func privateNames(text string, mentions []Span, identifiers ranges) (found []Span) {
	names := groups(text, mentions, nameTypes, func(gap string) bool { return len(gap) <= 3 && strings.Trim(gap, " .-") == "" })
	personas := map[string]bool{}
	for _, name := range names {
		if len(name) == 1 && matches("persona_before", before(text, name[0].Start)) &&
			matches("persona_after", after(text, name[0].End)) {
			personas[Fold(name[0].in(text))] = true
		}
	}
	names = slices.DeleteFunc(names, func(name []Span) bool {
		return !slices.ContainsFunc(name, func(part Span) bool { return !personas[Fold(part.in(text))] })
	})
	// A famous name with a private person's details or introduction is a namesake's.
	plain, famous, surnames := make([]bool, len(names)), make([]bool, len(names)), map[string]bool{}
	for at, name := range names {
		last := name[len(name)-1]
		whole := last.at(name[0].Start, last.End)
		plain[at] = len(identifiers.gaps(text, whole, near)) == 0 && !hasCue("name", wordsBefore(text, whole), nameCueWords)
		if famous[at] = plain[at] && liesWithin(text, whole, builtin().famous.find); famous[at] {
			surnames[Fold(last.in(text))] = true
		}
	}
	for at, name := range names {
		if !famous[at] && !(plain[at] && len(name) == 1 && surnames[Fold(name[0].in(text))]) {
			found = append(found, name...)
		}
	}
	return found
}

func addresses(text string, mentions []Span) (found []Span) {
	joins := func(gap string) bool { return !longer(gap, addressGap) && len(words(gap)) <= addressGapWords }
	for _, parts := range groups(text, mentions, addressTypes, joins) {
		mixed := slices.ContainsFunc(parts, func(s Span) bool { return s.Label != parts[0].Label })
		if mixed && slices.ContainsFunc(parts, func(s Span) bool {
			return s.Label == "BUILDINGNUM" || s.Label == "STREET" || s.Label == "ZIP"
		}) {
			found = append(found, parts...)
		}
	}
	return found
}

func belongsToPerson(text string, mention Span, people ranges, nameWords map[string]bool) bool {
	kind, gaps := indirect[mention.Label], people.gaps(text, mention, near)
	isNear := len(gaps) > 0
	if kind == "age" {
		return isNear
	}
	if value := mention.in(text); kind == "page" && (matches("profile_url", value) ||
		slices.ContainsFunc(words(Fold(value)), func(word string) bool { return nameWords[word] })) {
		return true
	}
	if kind == "page" && matches("public_url", mention.in(text)) {
		return false
	}
	lead, leadWords := before(text, mention.Start), wordsBefore(text, mention)
	cued := hasCue(kind, leadWords, cueWords)
	if cued && (isNear || mention.Label == "ZIP" || hasCue("own", leadWords, ownWords)) {
		return true
	}
	if isNear && hasCue(kind+"_field", leadWords, 2) && matches("field", lead) {
		return true
	}
	return slices.ContainsFunc(gaps, func(gap string) bool {
		return !strings.Contains(gap, "\n") && !matches("sentence_end", gap)
	})
}

func groups(text string, mentions []Span, labels []string, joins func(gap string) bool) (all [][]Span) {
	end := 0
	for _, mention := range mentions {
		if slices.Contains(labels, mention.Label) {
			if all == nil || !joins(text[min(end, mention.Start):mention.Start]) {
				all = append(all, nil)
			}
			all[len(all)-1], end = append(all[len(all)-1], mention), mention.End
		}
	}
	return all
}

func wordsBefore(text string, span Span) []string { return words(Fold(before(text, span.Start))) }

// hasCue looks at the last count words, alone and in pairs.
func hasCue(kind string, words []string, count int) bool {
	cues, words := builtin().cues[kind], words[max(len(words)-count, 0):]
	for at, word := range words {
		if cues[word] || at > 0 && cues[words[at-1]+" "+word] {
			return true
		}
	}
	return false
}
