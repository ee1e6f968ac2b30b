// Package testbed gives tests a bundle whose answers they choose, and finds the real runtime for those that need it.
package testbed

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/tokenizer"
)

// RequireRuntime skips a test if ONNX Runtime is not at hand, except in CI, where that is a failure.
func RequireRuntime(t testing.TB) {
	t.Helper()
	if os.Getenv("ONNXRUNTIME_SHARED_LIBRARY_PATH") != "" {
		return
	}
	const message = "ONNXRUNTIME_SHARED_LIBRARY_PATH is not set; `make test` sets it"
	if os.Getenv("CI") == "true" {
		t.Fatal(message)
	}
	t.Skip(message)
}

// ModelFunc is a model made of one function, such as a wrapper around a real model.
type ModelFunc func(ctx context.Context, ids []int64) ([]float32, error)

// Emissions implements piicrf.Model.
func (f ModelFunc) Emissions(ctx context.Context, ids []int64) ([]float32, error) { return f(ctx, ids) }

// Close implements piicrf.Model.
func (ModelFunc) Close() error { return nil }

// Phrases is a model that tags the phrases it was given, wherever a window holds one whole.
type Phrases struct {
	// Before, if set, runs ahead of each window, and may block it or make it fail.
	Before func(ctx context.Context, ids []int64) error
	Closed atomic.Bool

	tags    int
	phrases []phrase
}

type phrase struct {
	ids   []int64
	begin int
}

// Emissions implements piicrf.Model.
func (p *Phrases) Emissions(ctx context.Context, ids []int64) ([]float32, error) {
	if p.Before != nil {
		if err := p.Before(ctx, ids); err != nil {
			return nil, err
		}
	}
	if p.Closed.Load() {
		return nil, os.ErrClosed
	}
	best := make([]int, len(ids))
	for _, phrase := range p.phrases {
		for at := 0; at+len(phrase.ids) <= len(ids); at++ {
			if slices.Equal(ids[at:at+len(phrase.ids)], phrase.ids) {
				for offset := range phrase.ids {
					best[at+offset] = phrase.begin + min(offset, 1)
				}
			}
		}
	}
	emissions := make([]float32, len(ids)*p.tags)
	for at, tag := range best {
		emissions[at*p.tags+tag] = 8
	}
	return emissions, nil
}

// Close implements piicrf.Model.
func (p *Phrases) Close() error {
	p.Closed.Store(true)
	return nil
}

type object = map[string]any

// NewBundle writes a bundle with one token for each character and windows of 64, and returns its folder and
// its model. labels gives the label of each phrase. The strict operating point masks every token.
func NewBundle(t testing.TB, labels map[string]string) (string, *Phrases) {
	t.Helper()
	tags := []string{"O"}
	for _, label := range slices.Compact(slices.Sorted(maps.Values(labels))) {
		tags = append(tags, "B-"+label, "I-"+label)
	}
	id2label, label2id := map[int]string{}, map[string]int{}
	for id, tag := range tags {
		id2label[id], label2id[tag] = tag, id
	}
	dir, zeros := t.TempDir(), make([]float32, len(tags))
	WriteJSON(t, dir, "model.onnx", "no network")
	WriteJSON(t, dir, "label_mappings.json", object{"pii": object{"id2label": id2label, "label2id": label2id}})
	WriteJSON(t, dir, "crf_transitions.json", object{
		"transitions": slices.Repeat([][]float32{zeros}, len(tags)), "start_transitions": zeros, "end_transitions": zeros,
	})
	characters, err := tokenizer.Parse(WriteJSON(t, dir, "tokenizer.json", characterTokenizer()))
	if err != nil {
		t.Fatal(err)
	}
	model := &Phrases{tags: len(tags)}
	for _, text := range slices.Sorted(maps.Keys(labels)) {
		entry := phrase{begin: label2id["B-"+labels[text]]}
		for _, token := range characters.Encode(text) {
			entry.ids = append(entry.ids, int64(token.ID))
		}
		model.phrases = append(model.phrases, entry)
	}
	outside, _ := model.Emissions(context.Background(), []int64{0})
	WriteJSON(t, dir, "manifest.json", object{
		"format_version": 1,
		"window":         object{"size": 64, "overlap": 31},
		"special_tokens": object{"cls": 1, "sep": 2, "pad": 0},
		"temperature":    1,
		"operating_points": object{
			"balanced": object{"outside_penalty": 0, "threshold": 0},
			"strict":   object{"outside_penalty": 20, "threshold": 0},
		},
		"self_test": object{"tolerance": 0.1, "cases": []object{{"text": "?", "emissions": [][]float32{outside}}}},
	})
	Rehash(t, dir)
	return dir, model
}

// NewDetector returns a detector on NewBundle's bundle, and its model, which has passed the self-test.
func NewDetector(t testing.TB, labels map[string]string) (*piicrf.Detector, *Phrases) {
	t.Helper()
	dir, model := NewBundle(t, labels)
	bundle, err := piicrf.LoadBundle(dir)
	if err != nil {
		t.Fatal(err)
	}
	detector, err := piicrf.NewDetector(context.Background(), bundle, model)
	if err != nil {
		t.Fatal(err)
	}
	return detector, model
}

func characterTokenizer() object {
	vocabulary := map[string]int{"[UNK]": 0, "[CLS]": 1, "[SEP]": 2}
	for r := '!'; r <= '~'; r++ {
		vocabulary[string(r)], vocabulary["##"+string(r)] = int(r), int(r)+128
	}
	return object{
		"normalizer":    object{"type": "BertNormalizer", "clean_text": true, "strip_accents": true},
		"pre_tokenizer": object{"type": "BertPreTokenizer"},
		"model": object{
			"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
			"max_input_chars_per_word": 100, "vocab": vocabulary,
		},
	}
}

// Copy returns a copy of a bundle, for a test to change.
func Copy(t testing.TB, bundle string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(bundle)); err != nil {
		t.Fatal(err)
	}
	return dir
}

// Rehash makes the manifest's hashes fit the files as they now are.
func Rehash(t testing.TB, dir string) {
	t.Helper()
	hashes := object{}
	for _, name := range []string{"model.onnx", "tokenizer.json", "label_mappings.json", "crf_transitions.json"} {
		hashes[name] = fmt.Sprintf("%x", sha256.Sum256(Read(t, dir, name)))
	}
	var manifest object
	if err := json.Unmarshal(Read(t, dir, "manifest.json"), &manifest); err != nil {
		t.Fatal(err)
	}
	manifest["files"] = hashes
	WriteJSON(t, dir, "manifest.json", manifest)
}

// Read returns a file's content.
func Read(t testing.TB, dir, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Write replaces a file's content.
func Write(t testing.TB, dir, name string, data []byte) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
		t.Fatal(err)
	}
}

// WriteJSON writes a value as JSON, and returns the bytes.
func WriteJSON(t testing.TB, dir, name string, value any) []byte {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	Write(t, dir, name, data)
	return data
}
