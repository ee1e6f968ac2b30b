// Package codepoints turns UTF-8 byte offsets into the code-point offsets that Python and Presidio use.
package codepoints

import "unicode/utf8"

// Counter converts rising offsets into Text, and so passes over it only once.
type Counter struct {
	Text         string
	bytes, count int
}

// Before returns the number of code points before a byte offset, which must not be less than the last one given.
func (c *Counter) Before(offset int) int {
	c.count += utf8.RuneCountInString(c.Text[c.bytes:offset])
	c.bytes = offset
	return c.count
}
