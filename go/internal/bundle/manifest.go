package bundle

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/piicrf/piicrf/go/internal/crf"
	"github.com/piicrf/piicrf/go/internal/tokenizer"
)

const (
	formatVersion = 2 // the newest; it has the files of version 1, and its tokenizer keeps line breaks
	maxWindow     = 8192
)

// Manifest is manifest.json. Its numbers are pointers so that a missing one is not read as 0; parseManifest
// leaves none nil but Paragraphs.
type Manifest struct {
	Version float64 `json:"format_version"`
	Files   map[string]string
	Window  struct {
		Size, Overlap *int
		Paragraphs    *tokenizer.Paragraphs // nil if windows take no notice of blank lines
	}
	SpecialTokens   struct{ CLS, SEP, Pad *int64 } `json:"special_tokens"`
	Temperature     *float64
	OperatingPoints map[string]operatingPoint `json:"operating_points"`
	SelfTest        struct {
		Tolerance *float64
		Cases     []struct {
			Text      string
			Emissions []crf.Scores
		}
	} `json:"self_test"`
}

type operatingPoint struct {
	OutsidePenalty *float64 `json:"outside_penalty"`
	Threshold      *float64
}

type versionError struct{ found any }

func (e versionError) Error() string {
	return fmt.Sprintf("format version %v, and this release reads versions up to %d; upgrade piicrf", e.found, formatVersion)
}

func parseManifest(data []byte) (*Manifest, error) {
	// The version comes first, since in another one any other entry may have another shape.
	var header struct {
		Version any `json:"format_version"`
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return nil, fmt.Errorf("%s: %w", manifestFile, err)
	}
	if header.Version == nil {
		return nil, fmt.Errorf("%s has no format_version", manifestFile)
	}
	if header.Version != 1.0 && header.Version != float64(formatVersion) {
		return nil, versionError{header.Version}
	}
	m := new(Manifest)
	if err := cmp.Or(json.Unmarshal(data, m), m.check()); err != nil {
		return nil, fmt.Errorf("%s: %w", manifestFile, err)
	}
	return m, nil
}

func (m *Manifest) check() error {
	if err := within("size", m.Window.Size, 4, maxWindow); err != nil {
		return err
	}
	for _, name := range []string{"balanced", "strict"} {
		if _, ok := m.OperatingPoints[name]; !ok {
			return fmt.Errorf("the operating point %q is missing", name)
		}
	}
	if len(m.SelfTest.Cases) == 0 {
		return errors.New("the self-test has no texts")
	}
	problems := []error{
		within("overlap", m.Window.Overlap, 0, (*m.Window.Size-2)/2),
		within("cls", m.SpecialTokens.CLS, 0, math.MaxInt32),
		within("sep", m.SpecialTokens.SEP, 0, math.MaxInt32),
		within("pad", m.SpecialTokens.Pad, 0, math.MaxInt32),
		within("temperature", m.Temperature, crf.MinTemperature, crf.MaxTemperature),
		within("tolerance", m.SelfTest.Tolerance, 0, 1),
	}
	if p := m.Window.Paragraphs; p != nil {
		problems = append(problems, within("line_break", p.LineBreak, 0, math.MaxInt32), within("shortest", p.Shortest, 1, maxWindow))
		if p.LeadIns == nil {
			problems = append(problems, errors.New("lead_ins must be a list of token ids"))
		}
	}
	for _, point := range m.OperatingPoints {
		problems = append(problems,
			within("outside_penalty", point.OutsidePenalty, -1e3, 1e3), within("threshold", point.Threshold, 0, 1))
	}
	return cmp.Or(problems...)
}

func within[T cmp.Ordered](name string, value *T, lowest, highest T) error {
	if value == nil || *value < lowest || *value > highest {
		return fmt.Errorf("%s must be a number from %v to %v", name, lowest, highest)
	}
	return nil
}

// Windowing returns how the model reads a long text.
func (m *Manifest) Windowing() tokenizer.Windowing {
	return tokenizer.Windowing{Size: *m.Window.Size, Overlap: *m.Window.Overlap, Paragraphs: m.Window.Paragraphs}
}
