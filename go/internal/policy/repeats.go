package policy

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// Below this confidence, the model's finding is doubtful.
const doubtful = 0.5

var (
	shortNumber = regexp.MustCompile(`^[0-9]{1,3}$`)
	asciiWord   = regexp.MustCompile(`^[A-Za-z_]+$`)
	unlikeAName = regexp.MustCompile(`^[a-z]|_|[a-z][A-Z]`)
)

// Reach says how far a found value is carried to its other occurrences.
type Reach int

// Each reach takes in those before it.
const (
	Nowhere Reach = iota
	Answers       // only into a language model's answers, where it may have written the value's placeholder
	AsWritten
	AnyCase
)

// ReachOf takes a readable value. The model's mistake in one place must not spoil a whole conversation.
func ReachOf(value, source string, confidence float64) Reach {
	word, length := strings.TrimLeft(value, "@$."), utf8.RuneCountInString(value)
	asListed, folded := commonWords()
	switch {
	case length < 2 || source == "rule" && matches("common_value", value):
		return Nowhere
	case shortNumber.MatchString(value): // an age or a house number says nothing about the same digits elsewhere
		return Answers
	case source == "model" && asListed[word]:
		return Nowhere
	case source == "model" && confidence < doubtful:
		// Doubtful words that are written like names are often names, and keeping them back would leak.
		if asciiWord.MatchString(word) && unlikeAName.MatchString(word) {
			return Answers
		}
		return AsWritten
	case length == 2 || folded[Fold(word)]:
		return AsWritten
	}
	return AnyCase
}

// repeats returns the longest found value at each whole-word position, with its first finding's label and confidence.
func repeats(text string, found []Span) []Span {
	asWritten, anyCase := values{}, values{ignoreCase: true}
	for at, entity := range Entities(text, found) {
		switch ReachOf(entity.Text, entity.Source, entity.Confidence) {
		case AsWritten:
			asWritten.add(entity.Text, found[at])
		case AnyCase:
			anyCase.add(entity.Text, found[at])
		}
	}
	places := append(asWritten.find(text), anyCase.find(text)...)
	if strings.Contains(text, "_") {
		parted := anyCase.find(strings.ReplaceAll(text, "_", "-"))
		places = append(places, slices.DeleteFunc(parted, func(s Span) bool { return !InFileName(text, s.End) })...)
	}
	return places
}

// InFileName reports whether what ends here is part of a document's name, such as ines_brandt_2031.pdf.
func InFileName(text string, end int) bool { return matches("rest_of_file_name", after(text, end)) }

//go:embed data/common_words.txt
var commonWordsFile string

var commonWords = sync.OnceValues(func() (asListed, folded map[string]bool) {
	asListed, folded = map[string]bool{}, map[string]bool{}
	for _, line := range strings.Split(commonWordsFile, "\n") {
		words, _, _ := strings.Cut(line, "#")
		for _, word := range strings.Fields(words) {
			asListed[word], folded[Fold(word)] = true, true
		}
	}
	return asListed, folded
})
