package chat

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync"

	piicrf "github.com/piicrf/piicrf/go"
)

const (
	// maxMemoryBytes is how much new text a Memory takes before it starts afresh.
	maxMemoryBytes = 256 << 20
	// What the entries for a passage and a replacement take in memory, rounded up.
	passageBytes, replacementBytes = 128, 512
)

// Memory keeps one user's values across requests, for keyed placeholders. An answer then gets a value back that has
// left the history, as after a compaction, and a value stays masked where a summary or a subagent has it without the
// context in which it was found. Never share one between users.
//
// The zero value is ready, and safe for use from any number of goroutines.
type Memory struct {
	// Earlier, if set, carries restored values on to later processes.
	Earlier Recogniser

	mu           sync.Mutex
	conversation *piicrf.Conversation // its turns are all the passages so far
	// A passage is masked as it was at first sight. If a later value changed it, the provider's cache would miss,
	// and signed thinking would be void.
	passages map[[sha256.Size]byte][]replacement
	hosts    map[secretAtHost]bool
	bytes    int
}

// Recogniser finds values in a text that it was told of before.
type Recogniser interface {
	Add(label, value string)
	Find(text string) []piicrf.Entity
}

// replace is turn.replace, with all the values that the memory knows.
func (m *Memory) replace(t *turn, found [][]piicrf.Entity, start func() (*piicrf.Conversation, error)) ([][]replacement, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conversation == nil || m.bytes > maxMemoryBytes {
		conversation, err := start()
		if err != nil {
			return nil, err
		}
		m.conversation, m.bytes = conversation, 0
		m.passages, m.hosts = map[[sha256.Size]byte][]replacement{}, map[secretAtHost]bool{}
	}

	hashes := make([][sha256.Size]byte, len(t.passages))
	unseen := &turn{answer: t.answer}
	var unseenAt []int
	var unseenFound [][]piicrf.Entity
	for at, passage := range t.passages {
		hashes[at] = passage.hash(t.answer)
		if _, seen := m.passages[hashes[at]]; !seen {
			m.recognise(passage.view)
			copied := *passage
			copied.view = strings.Clone(passage.view) // a value must not keep its whole request in memory
			unseen.passages = append(unseen.passages, &copied)
			unseenAt, unseenFound = append(unseenAt, at), append(unseenFound, found[at])
		}
	}
	for index, replaced := range unseen.replace(m.conversation, unseenFound) {
		m.passages[hashes[unseenAt[index]]] = replaced
		m.bytes += passageBytes + len(unseen.passages[index].view) + replacementBytes*len(replaced)
	}

	replaced := make([][]replacement, len(t.passages))
	for at, hash := range hashes {
		replaced[at] = m.passages[hash]
	}
	return replaced, nil
}

// recognise makes the values of earlier processes known, as if a turn had had each of them alone. They are then masked
// like any known value, which leaves alone what the policy has come to allow.
func (m *Memory) recognise(text string) {
	if m.Earlier == nil {
		return
	}
	for _, entity := range m.Earlier.Find(text) {
		entity.Text, entity.Start, entity.End = strings.Clone(entity.Text), 0, len(entity.Text)
		m.conversation.Replace([]string{entity.Text}, [][]piicrf.Entity{{entity}}, false)
	}
}

// recall returns a copy of the whole mapping, and shares with the guard which hosts the secrets came with.
func (m *Memory) recall(g *guard) map[string]string {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.Copy(m.hosts, g.hosts)
	maps.Copy(g.hosts, m.hosts)
	return maps.Clone(m.conversation.Mapping())
}

// hash stands for all that a passage's replacements depend on, but for the values known so far.
func (p *passage) hash(answer bool) (sum [sha256.Size]byte) {
	hash := sha256.New()
	fmt.Fprint(hash, answer, p.unrestored)
	for _, leaf := range p.leaves {
		fmt.Fprint(hash, " ", leaf.start, leaf.end)
	}
	io.WriteString(hash, ":"+p.view)
	hash.Sum(sum[:0])
	return sum
}
