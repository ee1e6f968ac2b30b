package piicrf

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/piicrf/piicrf/go/internal/bundle"
	"github.com/piicrf/piicrf/go/internal/parallel"
	"github.com/piicrf/piicrf/go/internal/policy"
	"github.com/piicrf/piicrf/go/internal/tagger"
	"github.com/piicrf/piicrf/go/internal/text/view"
)

// MaxTextLength is the longest text that a Detector takes, in code points.
const MaxTextLength = 2_000_000

var (
	// ErrTooLong is returned for a text of more than MaxTextLength code points.
	ErrTooLong = fmt.Errorf("a text has over %d characters; split it", MaxTextLength)
	// ErrOption is wrapped by the error for an option that does not fit the bundle.
	ErrOption = errors.New("bad option")
	// ErrClosed is returned after Close.
	ErrClosed = tagger.ErrClosed
)

// Entity is a piece of personal data: its Text and Label, its Start and End in UTF-8 bytes, its Confidence,
// its Source, and the Rule that found it, if one did.
type Entity = policy.Entity

// Model runs a bundle's network. Package onnx has the usual one.
//
// A model may also have a method Workers() int, which says how many windows it can run at once. Those workers are then
// divided among the texts in progress. Without it, each text's windows run one after the other.
type Model interface {
	// Emissions returns a score for each tag, token after token, for one window of ids with its [CLS] and [SEP].
	// It is called from many goroutines at once.
	Emissions(ctx context.Context, ids []int64) ([]float32, error)
	Close() error
}

// Detector finds personal data. It is safe for use from any number of goroutines.
type Detector struct {
	bundle  *bundle.Bundle
	tagger  *tagger.Tagger
	options []Option
}

// NewDetector runs the bundle's self-test on the model, and refuses one that goes wrong on this CPU.
// The options apply to every call, unless the call gives its own.
// The detector owns the model, which is closed if there is an error.
func NewDetector(ctx context.Context, bundle *Bundle, model Model, options ...Option) (*Detector, error) {
	tags, err := tagger.New(ctx, bundle.files, model)
	if err != nil {
		return nil, err
	}
	d := &Detector{bundle.files, tags, slices.Clone(options)}
	if _, err := d.newSelection(nil); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Types returns the labels that the model can give. A policy may add others.
func (d *Detector) Types() []string { return slices.Clone(d.bundle.Types) }

// Detect returns the text's entities, sorted and disjoint. It stops with ctx's error if ctx ends.
// Bytes that are not UTF-8 are ignored by the model, and shift no offset.
func (d *Detector) Detect(ctx context.Context, text string, options ...Option) ([]Entity, error) {
	selection, err := d.newSelection(options)
	if err != nil {
		return nil, err
	}
	return d.detect(ctx, text, selection, nil)
}

func (d *Detector) detect(ctx context.Context, text string, selection *selection, memory tagger.Memory) (_ []Entity, err error) {
	if len(text) > MaxTextLength && utf8.RuneCountInString(text) > MaxTextLength {
		return nil, ErrTooLong
	}
	readable := view.Readable(text)
	var tables *policy.Tables
	var tagged []tagger.Span
	var matches policy.Matches
	parallel.Both(len(text) > 512,
		func() {
			tables = policy.FindTables(text, readable)
			tagged, err = d.tagger.Spans(ctx, tables.Form, selection.outsidePenalty, memory)
		},
		func() { matches = selection.Policy.Find(readable.Text) })
	if err != nil {
		return nil, err
	}
	return selection.apply(text, tables, tagged, matches), nil
}

// apply takes the model's spans in the tables' form and the rules' in the readable view, and returns entities in the text.
func (s *selection) apply(text string, tables *policy.Tables, tagged []tagger.Span, matches policy.Matches) []Entity {
	mentions := make([]policy.Span, len(tagged))
	for at, span := range tagged {
		mentions[at] = policy.Span{Start: span.Start, End: span.End, Label: span.Label, Confidence: span.Confidence}
	}
	return policy.Entities(text, s.Select(tables, tables.Placed(policy.Cut(tables.Form, mentions)), matches))
}

// Close waits for the calls that are using the model, and frees it. Closing again does nothing.
func (d *Detector) Close() error { return d.tagger.Close() }

// Origin says what a detector's answers come from, for logs and metrics.
type Origin struct {
	// Bundle is the folder as it was given to LoadBundle.
	Bundle string
	// ModelSHA256 is the hash that model.onnx had when it was loaded, in hexadecimal.
	ModelSHA256 string
	// Policy is a built-in policy's name, or the path of a policy file.
	Policy string
}

// Origin returns the bundle and the policy that a call with these options uses.
func (d *Detector) Origin(options ...Option) (Origin, error) {
	selection, err := d.newSelection(options)
	if err != nil {
		return Origin{}, err
	}
	return Origin{d.bundle.Dir, d.bundle.ModelSHA256(), selection.Policy.Name()}, nil
}
