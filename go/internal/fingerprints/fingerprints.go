// Package fingerprints recognises values that an earlier process restored, without storing them.
//
// A resumed conversation may have such a value where no detector would find it, as in the summary of a compaction.
// Each line of the file has a value's type, its length, and short keyed hashes of its start and of the whole.
package fingerprints

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	piicrf "github.com/piicrf/piicrf/go"
)

const (
	// A shorter value would match too much else, and a longer one is a key that the rules find anywhere.
	minLength, maxLength = 4, 256
	// kept is how many of the newest lines are read.
	kept = 5000
	// startHashes is so few that the hash of a start says little about it.
	startHashes = 1 << 12
	lineFormat  = "%s %d %x %x\n"
)

type fingerprint struct {
	length       int
	start, whole uint64
}

// File is safe for use from any number of goroutines, and of processes.
type File struct {
	mu      sync.Mutex
	path    string
	mac     hash.Hash
	labels  map[fingerprint]string
	lengths map[uint64][]int     // by the hash of the start
	added   map[fingerprint]bool // by this process
}

// Open reads the file, which need not exist yet. Lines that were written with another key match nothing.
func Open(path string, key []byte) (*File, error) {
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	f := &File{
		path: path, mac: hmac.New(sha256.New, slices.Concat([]byte("fingerprints:"), key)),
		labels: map[fingerprint]string{}, lengths: map[uint64][]int{}, added: map[fingerprint]bool{},
	}
	lines := strings.SplitAfter(string(content), "\n")
	newest := lines[max(len(lines)-kept, 0):]
	for _, line := range newest {
		var label string
		var p fingerprint
		_, err := fmt.Sscanf(line, lineFormat, &label, &p.length, &p.start, &p.whole)
		if err != nil || p.length < minLength { // as when a full disk cut the line short
			continue
		}
		f.labels[p] = label
		if !slices.Contains(f.lengths[p.start], p.length) {
			f.lengths[p.start] = append(f.lengths[p.start], p.length)
		}
	}
	if len(lines) > 2*kept {
		return f, replace(path, strings.Join(newest, ""))
	}
	return f, nil
}

func replace(path, content string) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "fingerprints-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(content)
	if err = errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

func (f *File) hash(text string) uint64 {
	f.mac.Reset()
	io.WriteString(f.mac, text)
	return binary.BigEndian.Uint64(f.mac.Sum(nil)) >> 24
}

// Add writes a value's fingerprint, for later processes. A failure is logged, and stops nothing.
func (f *File) Add(label, value string) {
	if len(value) < minLength || len(value) > maxLength {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	p := fingerprint{len(value), f.hash(value[:minLength]) % startHashes, f.hash(value)}
	if f.added[p] {
		return
	}
	f.added[p] = true
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, err = fmt.Fprintf(file, lineFormat, label, p.length, p.start, p.whole)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		slog.Error("a fingerprint cannot be saved, so a resumed conversation may not mask its value", "error", err)
	}
}

// Find returns the values in the text that earlier processes added, where they begin a word.
func (f *File) Find(text string) (found []piicrf.Entity) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for at := 0; at+minLength <= len(text) && len(f.labels) > 0; at++ {
		if !beginsWord(text, at) {
			continue
		}
		start := f.hash(text[at:at+minLength]) % startHashes
		for _, length := range f.lengths[start] {
			value := text[at:min(at+length, len(text))]
			if label := f.labels[fingerprint{length, start, f.hash(value)}]; label != "" {
				found = append(found, piicrf.Entity{Text: value, Label: label, Start: at, End: at + length, Confidence: 1})
			}
		}
	}
	return found
}

func beginsWord(text string, at int) bool {
	if at == 0 || at > 1 && text[at-2] == '\\' { // after an escape such as \n
		return true
	}
	before := text[at-1]
	return text[at] != ' ' && !('a' <= before && before <= 'z' || 'A' <= before && before <= 'Z' || '0' <= before && before <= '9')
}
