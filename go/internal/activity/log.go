// Package activity keeps a gateway's recent requests in memory, and shows them on a page.
package activity

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/piicrf/piicrf/go/chat"
	"github.com/piicrf/piicrf/go/gateway"
	"github.com/piicrf/piicrf/go/internal/text/view"
)

const (
	maxRequests = 200
	maxBytes    = 32 << 20
	// entryBytes is what a placeholder takes in memory besides its value, rounded up.
	entryBytes = 256
	maxRanked  = 25
)

// Log is safe for use from any number of goroutines. The zero value is ready.
type Log struct {
	mu       sync.Mutex
	requests []*request // the oldest first
	bytes    int
	lastID   int
}

// request is never changed once it is in the log.
type request struct {
	ID           int
	Time         time.Time
	Route        string
	Status       int
	Failure      string
	Sent         bool
	TooLarge     bool // so its body and its placeholders were not kept
	Body         string
	Headers      []string
	FilesLeftOut int
	Placeholders []*placeholder
	Restored     []chat.Restored
	bytes        int
}

type placeholder struct {
	Name, Label string
	// Value is what it stands for, and Whole the value that this is a piece of, as a policy reads it.
	// Both are empty for a secret.
	Value, Whole string
	wholeHash    uint64
	FoundBy      string
	Count        int
}

// Observe adds a request, and forgets the oldest ones until the log is within its bounds.
func (l *Log) Observe(exchange gateway.Exchange) {
	added := newRequest(exchange)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastID++
	added.ID = l.lastID
	l.requests, l.bytes = append(l.requests, added), l.bytes+added.bytes
	for len(l.requests) > maxRequests || l.bytes > maxBytes {
		l.bytes -= l.requests[0].bytes
		l.requests = slices.Delete(l.requests, 0, 1)
	}
}

func newRequest(exchange gateway.Exchange) *request {
	r := &request{Time: time.Now(), Route: exchange.Route, Status: exchange.Status, Failure: exchange.Failure}
	masked := exchange.Masked
	if masked == nil {
		return r
	}
	r.Sent, r.FilesLeftOut, r.Restored = true, masked.FilesLeftOut, masked.Restored
	placeholders := placeholdersOf(masked.Findings)
	size := len(masked.Body) + len(strings.Join(masked.Headers, ""))
	for _, p := range placeholders {
		size += entryBytes + len(p.Value) + len(p.Whole)
	}
	r.bytes = entryBytes * len(r.Restored)
	if r.TooLarge = size > maxBytes/2; !r.TooLarge {
		r.Body, r.Headers, r.Placeholders, r.bytes = string(masked.Body), masked.Headers, placeholders, r.bytes+size
	}
	return r
}

var seed = maphash.MakeSeed()

// placeholdersOf copies all that it keeps, since a finding's strings are parts of the request as it came.
func placeholdersOf(findings []chat.Finding) (inOrder []*placeholder) {
	byName := map[string]*placeholder{}
	for _, finding := range findings {
		p := byName[finding.Name]
		if p == nil {
			p = &placeholder{Name: strings.Clone(finding.Name), Label: finding.Label, FoundBy: foundBy(finding)}
			p.Value, p.Whole = strings.Clone(finding.Text), strings.Clone(view.Readable(finding.Whole).Text)
			p.wholeHash = maphash.String(seed, p.Whole)
			byName[p.Name], inOrder = p, append(inOrder, p)
		}
		if isSecret(finding) {
			p.Value, p.Whole = "", ""
		}
		p.Count++
	}
	return inOrder
}

// isSecret also takes a value that was a secret when it got its name, and a URL that may hold one.
func isSecret(finding chat.Finding) bool {
	firstLabel, _, _ := strings.Cut(finding.Name, "_")
	return chat.IsSecret(finding.Label) || chat.IsSecret(firstLabel) ||
		finding.Label == "URL" && strings.ContainsAny(finding.Whole, "@?=")
}

func foundBy(finding chat.Finding) string {
	switch {
	case finding.Rule != "":
		return "rule " + finding.Rule
	case finding.Source == "model":
		return fmt.Sprintf("model, confidence %.2f", finding.Confidence)
	}
	return cmp.Or(finding.Source, "an earlier session")
}

// recent returns the requests, the newest first.
func (l *Log) recent() []*request {
	l.mu.Lock()
	defer l.mu.Unlock()
	requests := slices.Clone(l.requests)
	slices.Reverse(requests)
	return requests
}

// ranked adds up how often each value was masked in these requests, and returns the commonest.
func ranked(requests []*request) []*placeholder {
	byValue := map[uint64]*placeholder{}
	for _, r := range requests {
		counts := map[uint64]int{} // a value in pieces counts as its commonest piece
		for _, p := range r.Placeholders {
			key := p.wholeHash
			if byValue[key] == nil {
				byValue[key] = &placeholder{Name: p.Name, Label: p.Label, Value: p.Whole, FoundBy: p.FoundBy}
			} else if p.Whole == "" {
				byValue[key].Value = ""
			}
			counts[key] = max(counts[key], p.Count)
		}
		for key, count := range counts {
			byValue[key].Count += count
		}
	}
	values := slices.SortedFunc(maps.Values(byValue), func(a, b *placeholder) int {
		return cmp.Or(b.Count-a.Count, strings.Compare(a.Name, b.Name))
	})
	return values[:min(len(values), maxRanked)]
}
