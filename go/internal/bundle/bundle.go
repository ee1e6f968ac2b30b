// Package bundle reads and checks the folder that `piicrf quantize` writes.
package bundle

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/piicrf/piicrf/go/internal/crf"
	"github.com/piicrf/piicrf/go/internal/tokenizer"
)

const (
	manifestFile    = "manifest.json"
	modelFile       = "model.onnx"
	tokenizerFile   = "tokenizer.json"
	labelsFile      = "label_mappings.json"
	transitionsFile = "crf_transitions.json"
)

// Bundle is a checked bundle folder: all that detection needs, but for a runtime to run the model.
type Bundle struct {
	Dir       string
	Manifest  *Manifest
	Tokenizer *tokenizer.Tokenizer
	CRF       *crf.CRF // of a text's own tokens, without [CLS] and [SEP]
	Decoder   *crf.Decoder
	Types     []string
}

// Load reads the bundle in dir, and checks its format version, its hashes and the content of each file.
func Load(dir string) (*Bundle, error) {
	if _, err := os.Stat(filepath.Join(dir, manifestFile)); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a bundle: it has no %s; build one with `piicrf quantize`", dir, manifestFile)
	}
	bundle, err := readBundle(os.DirFS(filepath.Clean(dir)))
	if errors.As(err, new(versionError)) {
		return nil, fmt.Errorf("the bundle in %s has %w", dir, err)
	} else if err != nil {
		return nil, fmt.Errorf("the bundle in %s cannot be used: %w; "+
			"copy the whole folder again, or rebuild it with `piicrf quantize`", dir, err)
	}
	bundle.Dir = dir
	return bundle, nil
}

// ModelPath returns the path of the ONNX file.
func (b *Bundle) ModelPath() string { return filepath.Join(b.Dir, modelFile) }

// ModelSHA256 returns the hash that the ONNX file had in Load.
func (b *Bundle) ModelSHA256() string { return b.Manifest.Files[modelFile] }

func readBundle(folder fs.FS) (*Bundle, error) {
	data, err := fs.ReadFile(folder, manifestFile)
	if err != nil {
		return nil, err
	}
	manifest, err := parseManifest(data)
	if err != nil {
		return nil, err
	}
	digests, contents := map[string][sha256.Size]byte{}, map[string][]byte{}
	if digests[modelFile], err = hashFile(folder, modelFile); err != nil {
		return nil, err
	}
	for _, name := range []string{tokenizerFile, labelsFile, transitionsFile} {
		if contents[name], err = fs.ReadFile(folder, name); err != nil {
			return nil, err
		}
		digests[name] = sha256.Sum256(contents[name])
	}
	for name, digest := range digests {
		if hex.EncodeToString(digest[:]) != manifest.Files[name] {
			return nil, fmt.Errorf("%s does not match its SHA-256 in %s", name, manifestFile)
		}
	}
	parsed, err := tokenizer.Parse(contents[tokenizerFile])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", tokenizerFile, err)
	}
	whole, err := parseCRF(contents[labelsFile], contents[transitionsFile])
	if err != nil {
		return nil, err
	}
	inner, tags := crf.BetweenSpecialTokens(whole), whole.Tags()
	var types []string
	for begin := 1; begin < len(tags); begin += 2 {
		types = append(types, tags[begin][2:])
	}
	return &Bundle{"", manifest, parsed, inner, crf.NewDecoder(inner, *manifest.Temperature), types}, nil
}

// hashFile never holds the whole file, which during a reload would be a third copy of the model.
func hashFile(folder fs.FS, name string) (digest [sha256.Size]byte, err error) {
	file, err := folder.Open(name)
	if err != nil {
		return digest, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return [sha256.Size]byte(hash.Sum(nil)), err
}

// CheckModel checks that the file at ModelPath still has the hash that it had in Load.
// A runtime calls it before it loads the file again.
func (b *Bundle) CheckModel() error {
	digest, err := hashFile(os.DirFS(filepath.Clean(b.Dir)), modelFile)
	if err == nil && hex.EncodeToString(digest[:]) != b.Manifest.Files[modelFile] {
		return fmt.Errorf("%s has changed since the bundle was loaded; load the bundle again", b.ModelPath())
	}
	return err
}

// LoadCRF reads and checks label_mappings.json and crf_transitions.json in dir.
func LoadCRF(dir string) (*crf.CRF, error) {
	labels, err := os.ReadFile(filepath.Join(dir, labelsFile))
	if err != nil {
		return nil, err
	}
	transitions, err := os.ReadFile(filepath.Join(dir, transitionsFile))
	if err != nil {
		return nil, err
	}
	return parseCRF(labels, transitions)
}

func parseCRF(labels, transitions []byte) (*crf.CRF, error) {
	tags, err := crf.ParseTags(labels)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", labelsFile, err)
	}
	c, err := crf.ParseTransitions(tags, transitions)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", transitionsFile, err)
	}
	return c, nil
}
