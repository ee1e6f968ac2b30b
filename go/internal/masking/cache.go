package masking

import (
	"container/list"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/piicrf/piicrf/go/internal/crf"
	"github.com/piicrf/piicrf/go/internal/policy"
	"github.com/piicrf/piicrf/go/internal/tagger"
)

// What an entry and each of its entities take in memory, rounded up.
const cacheEntryBytes, cacheEntityBytes = 320, 64

// Cache remembers where the entities of a text were, so that a [Conversation] runs the model only on new texts,
// and what the model found in each stretch of a long text, so that after an edit it reads only what has changed.
// It holds hashes, offsets and labels, and no text. An entry serves only the same detector, options, loaded
// policy and caller, so the cache never changes an answer. It is safe for use from any number of goroutines.
//
// Make a new Cache with each detector: its entries keep their detector's tables in memory.
type Cache struct {
	mu       sync.Mutex
	maxBytes int
	entries  map[cacheKey]*list.Element
	recent   list.List // of *cacheEntry, the last used first
	stats    CacheStats
}

// CacheStats counts the texts that a [Cache] knew and did not know, and gives its present size.
type CacheStats struct{ Hits, Misses, Bytes int }

type cacheKey struct {
	detector any
	policy   *policy.Policy
	stretch  bool // and not a whole text
	hash     [sha256.Size]byte
}

type cacheEntry struct {
	key      cacheKey
	entities []Entity      // without their Text
	findings []crf.Finding // of a stretch
}

func (e *cacheEntry) size() int {
	return cacheEntryBytes + cacheEntityBytes*(len(e.entities)+len(e.findings))
}

// NewCache returns a cache that stays within maxBytes, by forgetting what was used longest ago.
func NewCache(maxBytes int) *Cache {
	return &Cache{maxBytes: maxBytes, entries: map[cacheKey]*list.Element{}}
}

// Stats returns the counts so far.
func (c *Cache) Stats() CacheStats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stats
}

// Scope stands for everything but the text that an entry depends on.
type Scope cacheKey

// NewScope takes a pointer to the detector, and what its results depend on.
func NewScope(detector any, outsidePenalty float64, s policy.Selection, caller string) Scope {
	chosen := s.Policy
	s.Policy, s.Allowed = nil, policy.AllowList{Digest: s.Allowed.Digest}
	return Scope{detector, chosen, false, sha256.Sum256(fmt.Appendf(nil, "%q %v %#v", caller, outsidePenalty, s))}
}

func (scope Scope) of(text string) cacheKey {
	hash := sha256.New()
	hash.Write(scope.hash[:])
	io.WriteString(hash, text)
	hash.Sum(scope.hash[:0])
	return cacheKey(scope)
}

func (c *Cache) has(key cacheKey) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[key] != nil
}

func (c *Cache) get(key cacheKey, text string) ([]Entity, bool) {
	c.mu.Lock()
	element := c.entries[key]
	if element == nil {
		c.stats.Misses++
		c.mu.Unlock()
		return nil, false
	}
	c.stats.Hits++
	c.recent.MoveToFront(element)
	entry := element.Value.(*cacheEntry)
	c.mu.Unlock()
	entities := slices.Clone(entry.entities)
	for at, entity := range entities {
		entities[at].Text = text[entity.Start:entity.End]
	}
	return entities, true
}

func (c *Cache) put(key cacheKey, entities []Entity) {
	entry := &cacheEntry{key: key, entities: slices.Clone(entities)}
	for at := range entry.entities {
		entry.entities[at].Text = ""
	}
	c.add(entry)
}

func (c *Cache) add(entry *cacheEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[entry.key] != nil || entry.size() > c.maxBytes {
		return
	}
	c.entries[entry.key] = c.recent.PushFront(entry)
	for c.stats.Bytes += entry.size(); c.stats.Bytes > c.maxBytes; {
		oldest := c.recent.Remove(c.recent.Back()).(*cacheEntry)
		delete(c.entries, oldest.key)
		c.stats.Bytes -= oldest.size()
	}
}

// Stretches returns the tagger's part of the cache, or nil if c is nil.
func (c *Cache) Stretches(scope Scope) tagger.Memory {
	if c == nil {
		return nil
	}
	scope.stretch = true
	return stretches{c, scope}
}

type stretches struct {
	cache *Cache
	scope Scope
}

func (s stretches) Recall(hash [sha256.Size]byte) ([]crf.Finding, bool) {
	key := s.scope.of(string(hash[:]))
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	element := s.cache.entries[key]
	if element == nil {
		return nil, false
	}
	s.cache.recent.MoveToFront(element)
	return element.Value.(*cacheEntry).findings, true
}

func (s stretches) Keep(hash [sha256.Size]byte, found []crf.Finding) {
	s.cache.add(&cacheEntry{key: s.scope.of(string(hash[:])), findings: slices.Clone(found)})
}
