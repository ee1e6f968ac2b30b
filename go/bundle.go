package piicrf

import (
	"github.com/piicrf/piicrf/go/internal/bundle"
	"github.com/piicrf/piicrf/go/internal/crf"
)

// Bundle is a checked bundle folder: all that detection needs, but for a runtime to run the model.
type Bundle struct{ files *bundle.Bundle }

// LoadBundle reads the bundle in dir, and checks its format version, its hashes and the content of each file.
func LoadBundle(dir string) (*Bundle, error) {
	files, err := bundle.Load(dir)
	if err != nil {
		return nil, err
	}
	return &Bundle{files}, nil
}

// ModelPath returns the path of the ONNX file.
func (b *Bundle) ModelPath() string { return b.files.ModelPath() }

// CheckModel checks that the file at ModelPath still has the hash that it had in LoadBundle.
// A runtime calls it before it loads the file again.
func (b *Bundle) CheckModel() error { return b.files.CheckModel() }

// Tags returns the tag names in the order of the model's output.
func (b *Bundle) Tags() []string { return b.files.CRF.Tags() }

// CRF decodes emissions into tags, with its methods Tags, Viterbi, ViterbiInto, Spans and Confidences.
type CRF = crf.CRF

// Span is a run of tokens with one Label, from First up to Stop.
type Span = crf.Span

// LoadCRF reads and checks label_mappings.json and crf_transitions.json in dir.
func LoadCRF(dir string) (*CRF, error) { return bundle.LoadCRF(dir) }
