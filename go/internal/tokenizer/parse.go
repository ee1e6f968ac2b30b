package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// maxReplacement bounds how much longer normalizing makes a text.
const maxReplacement = 8

type tokenizerFile struct {
	Truncation, Padding any
	AddedTokens         []struct {
		Content string
		Special bool
	} `json:"added_tokens"`
	Normalizer   step
	PreTokenizer step `json:"pre_tokenizer"`
	Model        modelFile
}

type modelFile struct {
	Type         string
	Vocab        json.RawMessage
	Unknown      string `json:"unk_token"`
	Prefix       string `json:"continuing_subword_prefix"`
	WordLimit    int    `json:"max_input_chars_per_word"`
	UnknownID    *int32 `json:"unk_id"`
	ByteFallback bool   `json:"byte_fallback"`
}

// step is a normalizer or a pre-tokenizer, with the fields of every supported type.
type step struct {
	Type                       string
	Normalizers, Pretokenizers []step
	Pattern                    struct{ String, Regex string }
	Replacement                string
	PrependScheme              string `json:"prepend_scheme"`
	Split                      *bool
	Content, Behavior          string
	Invert, Lowercase          bool
	CleanText                  bool  `json:"clean_text"`
	HandleChineseChars         bool  `json:"handle_chinese_chars"`
	StripAccents               *bool `json:"strip_accents"`
}

func (s step) flatten() []step {
	if s.Type != "Sequence" {
		return []step{s}
	}
	var steps []step
	for _, inner := range slices.Concat(s.Normalizers, s.Pretokenizers) {
		steps = append(steps, inner.flatten()...)
	}
	return steps
}

// Parse reads a Hugging Face tokenizer.json, and refuses by name any part that it cannot reproduce exactly.
func Parse(data []byte) (*Tokenizer, error) {
	var file tokenizerFile
	err := json.Unmarshal(data, &file)
	if err != nil {
		return nil, err
	}
	if file.Truncation != nil || file.Padding != nil {
		return nil, errors.New("truncation and padding must be null")
	}
	for _, token := range file.AddedTokens {
		if !token.Special {
			return nil, fmt.Errorf("the added token %q is not supported: only special tokens may be added", token.Content)
		}
	}
	t := new(Tokenizer)
	switch file.Model.Type {
	case "WordPiece":
		t.model, err = parseWordPiece(file.Model)
	case "Unigram":
		t.model, err = parseUnigram(file.Model)
	default:
		err = fmt.Errorf("the tokenizer model %q is not supported: train on an encoder with WordPiece or Unigram", file.Model.Type)
	}
	if err != nil {
		return nil, err
	}
	if t.normalizer, err = parseNormalizer(file.Normalizer.flatten()); err != nil {
		return nil, err
	}
	if t.preTokenizer, err = parsePreTokenizer(file.PreTokenizer.flatten()); err != nil {
		return nil, err
	}
	return t, nil
}

func parseNormalizer(steps []step) (normalizer, error) {
	if len(steps) == 0 {
		return normalizer{}, errors.New("the normalizer is empty: it must end with BertNormalizer")
	}
	bert, rules := steps[len(steps)-1], steps[:len(steps)-1]
	if bert.Type != "BertNormalizer" {
		return normalizer{}, fmt.Errorf("the normalizer %q is not supported: the last must be BertNormalizer", bert.Type)
	}
	replace := make(map[rune][]rune, len(rules))
	// Backwards, so that a rule's result has already been through the rules that follow it.
	for _, rule := range slices.Backward(rules) {
		if rule.Type != "Replace" || utf8.RuneCountInString(rule.Pattern.String) != 1 || rule.Content == "" {
			return normalizer{}, fmt.Errorf("the normalizer %q is not supported: "+
				"only Replace of one character may precede BertNormalizer", rule.Type)
		}
		var to []rune
		for _, r := range rule.Content {
			if later, ok := replace[r]; ok {
				to = append(to, later...)
			} else {
				to = append(to, r)
			}
		}
		if len(to) > maxReplacement {
			return normalizer{}, fmt.Errorf("a Replace rule may give at most %d characters for one", maxReplacement)
		}
		replace[[]rune(rule.Pattern.String)[0]] = to
	}
	strip := bert.Lowercase
	if bert.StripAccents != nil {
		strip = *bert.StripAccents
	}
	return normalizer{replace, bert.CleanText, bert.HandleChineseChars, strip, bert.Lowercase}, nil
}

func parsePreTokenizer(steps []step) (p preTokenizer, err error) {
	switch {
	case len(steps) == 0:
		return p, errors.New("the pre-tokenizer is empty: it must start with BertPreTokenizer")
	case steps[0].Type == "BertPreTokenizer":
		steps = steps[1:]
	case len(steps) > 1 && steps[0].Type == "WhitespaceSplit" && steps[1].onlyMarksWords():
		p.wordStart, steps = []rune(steps[1].Replacement)[0], steps[2:]
	default:
		return p, fmt.Errorf("the pre-tokenizer %q is not supported: start with BertPreTokenizer, "+
			"or with WhitespaceSplit and a Metaspace that always prepends and does not split", steps[0].Type)
	}
	for _, split := range steps {
		if split.Type != "Split" || split.Behavior != "Isolated" || split.Invert {
			return p, fmt.Errorf("the pre-tokenizer %q is not supported: "+
				"only Split (Isolated, not inverted) may follow the first steps", split.Type)
		}
		rule, err := parseSplitRule(split.Pattern.Regex, p.wordStart)
		if err != nil {
			return p, err
		}
		p.splits = append(p.splits, rule)
	}
	return p, nil
}

func (s step) onlyMarksWords() bool {
	return s.Type == "Metaspace" && s.PrependScheme == "always" && s.Split != nil && !*s.Split &&
		utf8.RuneCountInString(s.Replacement) == 1 && s.Replacement != "\x00"
}
