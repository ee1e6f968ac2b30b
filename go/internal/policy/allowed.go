package policy

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/piicrf/piicrf/go/internal/text/view"
)

// AllowList holds a caller's values that are never masked, indexed once for any number of texts. Its zero is empty.
type AllowList struct {
	exact  map[string]bool
	listed values
	// Digest is equal for equal lists.
	Digest [sha256.Size]byte
}

// NewAllowList allows each value as it is written, and as it reads with its escapes decoded.
func NewAllowList(allowed []string) AllowList {
	list := AllowList{exact: map[string]bool{}, Digest: sha256.Sum256(fmt.Appendf(nil, "%q", allowed))}
	for _, value := range allowed {
		for _, form := range []string{value, view.Readable(value).Text} {
			if !list.exact[form] {
				list.exact[form] = true
				list.listed.add(form, Span{})
			}
		}
	}
	return list
}

// Masks returns a test for which of these spans in a readable text lie outside all that is allowed.
func (s Selection) Masks(text string, spans []Span) func(Span) bool {
	s.Types, s.Repeats = nil, false
	return newRanges(s.choose(text, slices.Clone(spans), nil)).cover
}
