package wordpiece

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

type tokenizerFile struct {
	Truncation, Padding any
	AddedTokens         []struct {
		Content string
		Special bool
	} `json:"added_tokens"`
	Normalizer   step
	PreTokenizer step `json:"pre_tokenizer"`
	Model        struct {
		Type      string
		Unknown   string `json:"unk_token"`
		Prefix    string `json:"continuing_subword_prefix"`
		WordLimit int    `json:"max_input_chars_per_word"`
		Vocab     json.RawMessage
	}
}

// step is a normalizer or a pre-tokenizer, with the fields of every supported type.
type step struct {
	Type                       string
	Normalizers, Pretokenizers []step
	Pattern                    struct{ String, Regex string }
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
	model := file.Model
	if model.Type != "WordPiece" {
		return nil, fmt.Errorf("the tokenizer model %q is not supported: train on an encoder with WordPiece", model.Type)
	}
	if file.Truncation != nil || file.Padding != nil {
		return nil, errors.New("truncation and padding must be null")
	}
	for _, token := range file.AddedTokens {
		if !token.Special {
			return nil, fmt.Errorf("the added token %q is not supported: only special tokens may be added", token.Content)
		}
	}
	t := &Tokenizer{prefix: model.Prefix, wordLimit: model.WordLimit}
	if err := json.Unmarshal(model.Vocab, &t.vocabulary); err != nil {
		return nil, fmt.Errorf("vocab: %w", err)
	}
	for piece, id := range t.vocabulary {
		if id < 0 {
			return nil, fmt.Errorf("vocab: the id %d is negative", id)
		}
		t.longest = max(t.longest, len(piece))
	}
	var known bool
	if t.unknown, known = t.vocabulary[model.Unknown]; !known {
		return nil, fmt.Errorf("vocab lacks the unknown token %q", model.Unknown)
	}
	if t.wordLimit < 1 {
		return nil, errors.New("max_input_chars_per_word must be positive")
	}
	if t.normalizer, err = parseNormalizer(file.Normalizer.flatten()); err != nil {
		return nil, err
	}
	if t.splits, err = parseSplits(file.PreTokenizer.flatten()); err != nil {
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
	replace := make(map[rune]rune, len(rules))
	// Backwards, so that a rule's result has already been through the rules that follow it.
	for _, rule := range slices.Backward(rules) {
		if rule.Type != "Replace" || utf8.RuneCountInString(rule.Pattern.String) != 1 ||
			utf8.RuneCountInString(rule.Content) != 1 {
			return normalizer{}, fmt.Errorf("the normalizer %q is not supported: "+
				"only Replace of one character by one may precede BertNormalizer", rule.Type)
		}
		from, to := []rune(rule.Pattern.String)[0], []rune(rule.Content)[0]
		if later, ok := replace[to]; ok {
			to = later
		}
		replace[from] = to
	}
	strip := bert.Lowercase
	if bert.StripAccents != nil {
		strip = *bert.StripAccents
	}
	return normalizer{replace, bert.CleanText, bert.HandleChineseChars, strip, bert.Lowercase}, nil
}

func parseSplits(steps []step) ([]splitRule, error) {
	if len(steps) == 0 {
		return nil, errors.New("the pre-tokenizer is empty: it must start with BertPreTokenizer")
	}
	if first := steps[0].Type; first != "BertPreTokenizer" {
		return nil, fmt.Errorf("the pre-tokenizer %q is not supported: the first must be BertPreTokenizer", first)
	}
	var rules []splitRule
	for _, split := range steps[1:] {
		if split.Type != "Split" || split.Behavior != "Isolated" || split.Invert {
			return nil, fmt.Errorf("the pre-tokenizer %q is not supported: "+
				"only Split (Isolated, not inverted) may follow BertPreTokenizer", split.Type)
		}
		rule, err := parseSplitRule(split.Pattern.Regex)
		if err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	return rules, nil
}
