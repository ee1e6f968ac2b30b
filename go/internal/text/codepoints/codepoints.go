// Package codepoints turns UTF-8 byte offsets into the code-point offsets that Python and Presidio use.
package codepoints

import "unicode/utf16"

// Counter converts rising offsets into Text, and so passes over it only once.
type Counter struct {
	Text         string
	UTF16        bool // count UTF-16 units instead, as JavaScript does
	bytes, count int
}

// Before returns the number of code points before a byte offset, which must not be less than the last one given.
func (c *Counter) Before(offset int) int {
	for _, r := range c.Text[c.bytes:offset] {
		if c.count++; c.UTF16 && utf16.RuneLen(r) == 2 {
			c.count++
		}
	}
	c.bytes = offset
	return c.count
}
