package chat

import (
	"context"
	"strings"

	piicrf "github.com/piicrf/piicrf/go"
)

// literalLabel is the label of text that reads like a placeholder already in use.
const literalLabel = "LITERAL"

// turn is the passages that are masked together: one answer of the model, or all that lies between two answers.
type turn struct {
	passages []*passage
	answer   bool
}

// replacement is a value in one leaf of a passage, and what is written in its place.
type replacement struct {
	piicrf.Entity
	leaf        int
	placeholder string
	whole       string // the value that this one is a piece of
}

func (r replacement) name() string { return strings.Trim(r.placeholder, `\"[]`) }

// detect returns the entities of each passage.
func (t *turn) detect(ctx context.Context, conversation *piicrf.Conversation) (found [][]piicrf.Entity, err error) {
	found = make([][]piicrf.Entity, len(t.passages))
	for at, passage := range t.passages {
		if found[at], err = conversation.Detect(ctx, passage.view); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// replace adds the turn to the conversation, and returns the replacements of each passage.
func (t *turn) replace(conversation *piicrf.Conversation, found [][]piicrf.Entity) [][]replacement {
	type origin struct{ passage, leaf int }
	var origins []origin
	var texts []string
	var entities [][]piicrf.Entity
	for at, passage := range t.passages {
		for leaf, within := range passage.share(found[at]) {
			text := passage.text(leaf)
			if t.answer && encryptedArgument.MatchString(text) {
				within = nil // the provider's own, unless an earlier turn had it
			}
			origins, texts, entities = append(origins, origin{at, leaf}), append(texts, text), append(entities, within)
		}
	}
	replaced := make([][]replacement, len(t.passages))
	for at, redaction := range conversation.Replace(texts, entities, t.answer) {
		from, detected := origins[at], entities[at]
		for index, placeholder := range redaction.Placeholders {
			entity := redaction.Entities[index]
			if entity.Label == literalLabel && t.passages[from.passage].unrestored {
				continue
			}
			for len(detected) > 0 && detected[0].End < entity.End {
				detected = detected[1:]
			}
			whole := entity.Text
			if len(detected) > 0 && detected[0].Start <= entity.Start {
				whole = detected[0].Text
			}
			replaced[from.passage] = append(replaced[from.passage], replacement{entity, from.leaf, placeholder, whole})
		}
	}
	return replaced
}
