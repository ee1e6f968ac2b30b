// Package crf decodes emissions into spans: transitions, Viterbi, posteriors, and long texts in parts.
package crf

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// outside is the id of O. B tags have the odd ids, and each one's I tag follows it.
	outside = 0
	// No real score comes near maxScore, and sums of scores below it cannot overflow float32.
	maxScore = 1e30
)

var (
	impossible = float32(math.Inf(-1))
	typeName   = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]{0,63}$`)
)

// CRF decodes emissions into tags. Illegal BIO moves are impossible, whatever scores its file gave them.
// It is safe for concurrent use.
//
// Its methods take emissions as one slice, token after token, with a score for each tag. They also take a flag for
// each token, or nil for none: no span starts or ends just before a token that continues a word.
type CRF struct {
	tags       []string
	start, end []float32
	// The legal moves into each tag, by rising source: between words, and inside a word.
	between, inside [][]move
	steps           *steps
}

// move holds the tag at the other end of a legal move, and the move's score.
type move struct {
	tag   int
	score float32
}

// Span is a run of tokens with one label. First and Stop count tokens, Stop exclusive.
type Span struct {
	First, Stop int
	Label       string
}

// Tags returns the tag names in the order of their ids: O, then B- and I- of each type.
func (c *CRF) Tags() []string { return slices.Clone(c.tags) }

// Spans returns the spans of a path of tag ids. An I tag that continues nothing opens a span.
func (c *CRF) Spans(path []int) ([]Span, error) {
	var spans []Span
	for position, tag := range path {
		if tag < 0 || tag >= len(c.tags) {
			return nil, fmt.Errorf("token %d has tag id %d, and there are %d tags", position, tag, len(c.tags))
		}
		if isInside(tag) && position > 0 && legal(path[position-1], tag) {
			spans[len(spans)-1].Stop++
		} else if tag != outside {
			spans = append(spans, Span{position, position + 1, c.tags[tag][2:]})
		}
	}
	return spans, nil
}

func isInside(tag int) bool { return tag != outside && tag%2 == 0 }

// insideOf returns the I tag of a B or I tag's type.
func insideOf(tag int) int { return tag + tag%2 }

func legal(from, to int) bool { return !isInside(to) || from == to || from == to-1 }

func legalInsideWord(from, to int) bool {
	return (isInside(to) && legal(from, to)) || (from == outside && to == outside)
}

func newCRF(tags []string, moves [][]float32, start, end []float32) *CRF {
	c := &CRF{tags, slices.Clone(start), end, make([][]move, len(tags)), make([][]move, len(tags)), newSteps(moves)}
	for to := range tags {
		if isInside(to) {
			c.start[to] = impossible
		}
		for from := range tags {
			if legal(from, to) {
				c.between[to] = append(c.between[to], move{from, moves[from][to]})
			}
			if legalInsideWord(from, to) {
				c.inside[to] = append(c.inside[to], move{from, moves[from][to]})
			}
		}
	}
	return c
}

// BetweenSpecialTokens returns the CRF of a text's own tokens. In training they stood between [CLS] and [SEP],
// which are O.
func BetweenSpecialTokens(c *CRF) *CRF {
	start, end := make([]float32, len(c.tags)), make([]float32, len(c.tags))
	for tag := range c.tags {
		start[tag], end[tag] = scoreFrom(c.between[tag], outside), scoreFrom(c.between[outside], tag)
	}
	return &CRF{c.tags, start, end, c.between, c.inside, c.steps}
}

func scoreFrom(moves []move, tag int) float32 {
	for _, move := range moves {
		if move.tag == tag {
			return move.score
		}
	}
	return impossible
}

// lattice is checked input to Viterbi and to forward-backward.
type lattice struct {
	emissions    []float32
	continues    []bool
	length, tags int
}

func (c *CRF) newLattice(emissions []float32, continues []bool) (lattice, error) {
	l := lattice{emissions, continues, len(emissions) / len(c.tags), len(c.tags)}
	if len(emissions)%l.tags != 0 {
		return l, fmt.Errorf("%d emissions are not a whole number of tokens with %d tags", len(emissions), l.tags)
	}
	if continues != nil && len(continues) != l.length {
		return l, fmt.Errorf("%d word flags were given for %d tokens", len(continues), l.length)
	}
	for position := range l.length {
		if !allWithin(l.row(position), maxScore) {
			return l, fmt.Errorf("emissions must be finite and at most %g in size; token %d's are not", maxScore, position)
		}
	}
	return l, nil
}

// allWithin compares bits without the sign, which takes one test for both ends and for NaN.
func allWithin(scores []float32, size float32) bool {
	limit := math.Float32bits(size) << 1
	for _, score := range scores {
		if math.Float32bits(score)<<1 > limit {
			return false
		}
	}
	return true
}

func (l lattice) row(position int) []float32 { return l.emissions[position*l.tags:][:l.tags] }

func (l lattice) insideWord(position int) bool { return l.continues != nil && l.continues[position] }

// ParseTags reads label_mappings.json.
func ParseTags(data []byte) ([]string, error) {
	var file struct {
		PII struct {
			ID2Label map[string]string
			Label2ID map[string]int
		}
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	tags := make([]string, len(file.PII.ID2Label))
	for id := range tags {
		tags[id] = file.PII.ID2Label[strconv.Itoa(id)]
	}
	ordered := len(tags)%2 == 1 && tags[outside] == "O"
	for begin := 1; ordered && begin < len(tags); begin += 2 {
		name, isBegin := strings.CutPrefix(tags[begin], "B-")
		ordered = isBegin && typeName.MatchString(name) && tags[begin+1] == "I-"+name
	}
	if !ordered {
		return nil, errors.New("id2label must list O, then B- and I- of each type")
	}
	for id, tag := range tags {
		if back, ok := file.PII.Label2ID[tag]; !ok || back != id || len(file.PII.Label2ID) != len(tags) {
			return nil, errors.New("id2label and label2id disagree")
		}
	}
	return tags, nil
}

// ParseTransitions reads crf_transitions.json.
func ParseTransitions(tags []string, data []byte) (*CRF, error) {
	var file struct {
		Moves []Scores `json:"transitions"`
		Start Scores   `json:"start_transitions"`
		End   Scores   `json:"end_transitions"`
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	shaped := len(file.Moves) == len(tags) && len(file.Start) == len(tags) && len(file.End) == len(tags)
	moves := make([][]float32, len(file.Moves))
	for from, row := range file.Moves {
		moves[from], shaped = row, shaped && len(row) == len(tags)
	}
	if !shaped {
		return nil, fmt.Errorf("transitions must be %[1]d by %[1]d numbers, "+
			"and start_transitions and end_transitions %[1]d each", len(tags))
	}
	return newCRF(tags, moves, file.Start, file.End), nil
}

// Scores is a JSON list of finite numbers. A plain []float32 would read null as 0.
type Scores []float32

func (s *Scores) UnmarshalJSON(data []byte) error {
	var numbers []*float64
	if err := json.Unmarshal(data, &numbers); err != nil {
		return err
	}
	*s = make(Scores, len(numbers))
	for at, number := range numbers {
		if number == nil || math.Abs(*number) > maxScore {
			return fmt.Errorf("scores must be finite and at most %g in size", maxScore)
		}
		(*s)[at] = float32(*number)
	}
	return nil
}
