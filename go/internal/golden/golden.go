// Package golden reads the files in which `make golden` records Python's results. Their offsets are code points.
package golden

import (
	"encoding/json"
	"os"
	"testing"
)

// Read decodes a file file into content.
func Read(t testing.TB, path string, content any) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, content)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Cases returns the list called "cases", which must not be empty.
func Cases[Case any](t testing.TB, path string) []Case {
	t.Helper()
	var file struct{ Cases []Case }
	if Read(t, path, &file); len(file.Cases) == 0 {
		t.Fatalf("%s has no cases", path)
	}
	return file.Cases
}

// ByteOffset converts an offset in code points.
func ByteOffset(text string, codePoints int) int { return len(string([]rune(text)[:codePoints])) }
