package bundle_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/bundle"
	"github.com/piicrf/piicrf/go/internal/tagger"
	"github.com/piicrf/piicrf/go/internal/testbed"
)

var (
	ctx     = context.Background()
	phrases = map[string]string{"Ann": "NAME", "Bob": "NAME", "Zoe": "NAME", "555-0173": "PHONE"}
)

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestAMalformedBundleIsRefusedWithTheCause(t *testing.T) {
	const manifest, crf, labels, tokenizer = "manifest.json", "crf_transitions.json", "label_mappings.json", "tokenizer.json"
	for _, test := range []struct{ file, old, new, want string }{
		{manifest, `"format_version":1`, `"format_version":3`, "format version 3"},
		{manifest, `"format_version":1,`, ``, "no format_version"},
		{manifest, `"size":64`, `"size":2`, "size must be"},
		{manifest, `"overlap":31`, `"overlap":62`, "overlap must be"},
		{manifest, `"overlap":31`, `"overlap":31,"paragraphs":{"lead_ins":[],"shortest":4}`, "line_break must be"},
		{manifest, `"overlap":31`, `"overlap":31,"paragraphs":{"line_break":5,"shortest":4}`, "lead_ins must be"},
		{manifest, `"temperature":1`, `"temperature":0`, "temperature must be"},
		{manifest, `"cls":1,`, ``, "cls must be"},
		{manifest, `"strict"`, `"other"`, `"strict" is missing`},
		{manifest, `"threshold":0`, `"threshold":null`, "threshold must be"},
		{manifest, `"cases"`, `"other"`, "no texts"},
		{crf, `[[0,`, `[[`, "5 by 5"},
		{crf, `[[0,0,0,0,0],`, `[`, "5 by 5"},
		{crf, `"end_transitions"`, `"other"`, "5 by 5"},
		{crf, `[[0,`, `[[null,`, "finite"},
		{crf, `[[0,`, `[[1e39,`, "finite"},
		{crf, `[[0,`, `[[NaN,`, crf},
		{crf, `[[0,`, `[["0",`, crf},
		{labels, `"2":"I-NAME"`, `"2":"I-PHONE"`, "must list O"},
		{labels, `"0":"O",`, ``, "must list O"},
		{labels, `"B-NAME":1`, `"B-NAME":3`, "disagree"},
		{tokenizer, `"WordPiece"`, `"BPE"`, `"BPE" is not supported`},
		{tokenizer, `"BertNormalizer"`, `"NFKC"`, `"NFKC" is not supported`},
		{tokenizer, `"BertPreTokenizer"`, `"ByteLevel"`, `"ByteLevel" is not supported`},
		{tokenizer, `{"model"`, `{"truncation":{"max_length":512},"model"`, "must be null"},
		{tokenizer, `{"model"`, `{"added_tokens":[{"content":"<x>"}],"model"`, `"<x>" is not supported`},
		{tokenizer, `"[UNK]":0,`, ``, "lacks the unknown token"},
	} {
		t.Run(test.file+" "+test.new, func(t *testing.T) {
			dir, _ := testbed.NewBundle(t, phrases)
			content := testbed.Read(t, dir, test.file)
			testbed.Write(t, dir, test.file, bytes.Replace(content, []byte(test.old), []byte(test.new), 1))
			testbed.Rehash(t, dir)
			_, err := bundle.Load(dir)
			wantError(t, err, test.want)
		})
	}
}

var bundleFiles = []string{"manifest.json", "model.onnx", "tokenizer.json", "label_mappings.json", "crf_transitions.json"}

func TestAChangedOrMissingFileIsRefused(t *testing.T) {
	for _, name := range bundleFiles {
		dir, _ := testbed.NewBundle(t, phrases)
		if name != "manifest.json" {
			testbed.Write(t, dir, name, append(testbed.Read(t, dir, name), ' '))
			_, err := bundle.Load(dir)
			wantError(t, err, name+" does not match its SHA-256")
		}
		if err := os.Remove(filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
		_, err := bundle.Load(dir)
		wantError(t, err, name)
	}
}

func TestTheCRFRefusesBadInput(t *testing.T) {
	dir, _ := testbed.NewBundle(t, phrases)
	crf, err := piicrf.LoadCRF(dir)
	if err != nil {
		t.Fatal(err)
	}
	token := make([]float32, len(crf.Tags()))
	_, _, err = crf.Viterbi(token[1:], nil)
	wantError(t, err, "whole number of tokens")
	_, _, err = crf.Viterbi(token, []bool{false, true})
	wantError(t, err, "2 word flags")
	for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), 2e30} {
		_, _, err = crf.Viterbi(slices.Concat(token[1:], []float32{float32(bad)}), nil)
		wantError(t, err, "finite")
	}
	_, err = crf.Spans([]int{0, len(token)})
	wantError(t, err, "token 1")
	for _, span := range []piicrf.Span{{Stop: 2, Label: "NAME"}, {Label: "NAME"}, {Stop: 1, Label: "CITY"}} {
		_, err = crf.Confidences(token, nil, []piicrf.Span{span}, 1)
		wantError(t, err, "span 0")
	}
	_, err = crf.Confidences(token, nil, nil, 0)
	wantError(t, err, "temperature")
}

// FuzzLoadBundle replaces one file, and keeps the hashes right so that its content is reached.
func FuzzLoadBundle(f *testing.F) {
	dir, model := testbed.NewBundle(f, phrases)
	var originals [][]byte
	for at, name := range bundleFiles {
		originals = append(originals, testbed.Read(f, dir, name))
		f.Add(uint8(at), originals[at])
	}
	digest := func(content []byte) []byte { return fmt.Appendf(nil, "%x", sha256.Sum256(content)) }
	f.Fuzz(func(t *testing.T, choice uint8, content []byte) {
		folder, changed := fstest.MapFS{}, int(choice)%len(bundleFiles)
		for at, name := range bundleFiles {
			folder[name] = &fstest.MapFile{Data: originals[at]}
		}
		folder["manifest.json"].Data = bytes.Replace(originals[0], digest(originals[changed]), digest(content), 1)
		folder[bundleFiles[changed]].Data = content
		loaded, err := bundle.Read(folder)
		if err != nil {
			return
		}
		model.Closed.Store(false)
		tags, err := tagger.New(ctx, loaded, model)
		if err != nil {
			return
		}
		if _, err := tags.Spans(ctx, strings.Repeat("Ann rang 555-0173. ", 6), 0, nil); err != nil {
			t.Fatalf("a bundle that passed every check fails: %v", err)
		}
	})
}
