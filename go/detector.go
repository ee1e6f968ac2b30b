package piicrf

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/piicrf/piicrf/go/internal/rules"
	"github.com/piicrf/piicrf/go/internal/view"
)

// MaxTextLength is the longest text that a Detector takes, in code points.
const MaxTextLength = 2_000_000

var (
	// ErrTooLong is returned for a text of more than MaxTextLength code points.
	ErrTooLong = fmt.Errorf("a text has over %d characters; split it", MaxTextLength)
	// ErrOption is wrapped by the error for an option that does not fit the bundle.
	ErrOption = errors.New("bad option")
	// ErrClosed is returned after Close.
	ErrClosed = errors.New("the detector is closed")
)

// Entity is a piece of personal data in a text.
type Entity struct {
	Text  string
	Label string
	// Start and End are UTF-8 byte offsets, End exclusive: Text is text[Start:End].
	Start, End int
	// Confidence is the probability, under the CRF, of exactly this span with this label. A rule's is 1.
	Confidence float64
	// Source says what found the value: "model" or "rule".
	Source string
}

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
	bundle  *Bundle
	mu      sync.RWMutex // read-locked while the model is in use
	model   Model        // nil once closed
	workers int
	texts   atomic.Int32 // those that are using the model
}

// NewDetector runs the bundle's self-test on the model, and refuses one that goes wrong on this CPU.
// The detector owns the model, which is closed if there is an error.
func NewDetector(ctx context.Context, bundle *Bundle, model Model) (*Detector, error) {
	d := &Detector{bundle: bundle, model: model, workers: 1}
	if parallel, ok := model.(interface{ Workers() int }); ok {
		d.workers = max(parallel.Workers(), 1)
	}
	if err := d.selfTest(ctx); err != nil {
		return nil, errors.Join(err, model.Close())
	}
	return d, nil
}

// Types returns the labels that the model can give. A policy may add others.
func (d *Detector) Types() []string { return slices.Clone(d.bundle.types) }

// Detect returns the text's entities, sorted and disjoint. It stops with ctx's error if ctx ends.
// Bytes that are not UTF-8 are ignored by the model, and shift no offset.
func (d *Detector) Detect(ctx context.Context, text string, options ...Option) ([]Entity, error) {
	selection, err := d.newSelection(options)
	if err != nil {
		return nil, err
	}
	if len(text) > MaxTextLength && utf8.RuneCountInString(text) > MaxTextLength {
		return nil, ErrTooLong
	}
	readable := view.Readable(text)
	var mentions []rules.Span
	var matches rules.Matches
	together(len(text) > 512,
		func() { mentions, err = d.mentions(ctx, readable.Text, selection.outsidePenalty) },
		func() { matches = selection.policy.Find(readable.Text, d.bundle.types) })
	if err != nil {
		return nil, err
	}
	return selection.apply(text, readable, mentions, matches), nil
}

// Close waits for the calls that are using the model, and frees it. Closing again does nothing.
func (d *Detector) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.model == nil {
		return nil
	}
	model := d.model
	d.model = nil
	return model.Close()
}

func (d *Detector) selfTest(ctx context.Context) error {
	test := d.bundle.manifest.SelfTest
	tolerance := *test.Tolerance
	for at, recorded := range test.Cases {
		tokens := d.bundle.tokenize(view.Readable(recorded.Text).Text)
		emissions, err := d.emitter(ctx, tokens)(nil, len(tokens))
		if err != nil {
			return fmt.Errorf("self-test %d: %w", at+1, err)
		}
		want := slices.Concat(recorded.Emissions...)
		if len(recorded.Emissions) != len(tokens) || len(want) != len(emissions) ||
			!slices.ContainsFunc(want, func(score float32) bool { return score != 0 }) {
			return fmt.Errorf("self-test %d does not fit the bundle's tokenizer and tags; quantize it again", at+1)
		}
		if off := relativeError(emissions, want); !(off <= tolerance) {
			return fmt.Errorf("the model fails self-test %d on this CPU: its emissions are off by %.0f%%, and %.0f%% "+
				"is allowed; run `piicrf quantize` on a machine like this one", at+1, 100*off, 100*tolerance)
		}
	}
	return nil
}

func relativeError(got, want []float32) float64 {
	var squaredError, squaredSize float64
	for at := range want {
		difference := float64(got[at]) - float64(want[at])
		squaredError += difference * difference
		squaredSize += float64(want[at]) * float64(want[at])
	}
	return math.Sqrt(squaredError / squaredSize)
}
