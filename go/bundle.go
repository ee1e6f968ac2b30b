package piicrf

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/piicrf/piicrf/go/internal/wordpiece"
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
	dir       string
	manifest  *manifest
	tokenizer tokenizer
	crf       *CRF // of a text's own tokens, without [CLS] and [SEP]
	posterior *posterior
	types     []string
}

type tokenizer interface {
	Encode(text string) []wordpiece.Token
}

// LoadBundle reads the bundle in dir, and checks its format version, its hashes and the content of each file.
func LoadBundle(dir string) (*Bundle, error) {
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
	bundle.dir = dir
	return bundle, nil
}

// ModelPath returns the path of the ONNX file.
func (b *Bundle) ModelPath() string { return filepath.Join(b.dir, modelFile) }

// Tags returns the tag names in the order of the model's output.
func (b *Bundle) Tags() []string { return b.crf.Tags() }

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
	tokenizer, err := wordpiece.Parse(contents[tokenizerFile])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", tokenizerFile, err)
	}
	crf, err := parseCRF(contents[labelsFile], contents[transitionsFile])
	if err != nil {
		return nil, err
	}
	crf = crf.betweenSpecialTokens()
	var types []string
	for begin := 1; begin < len(crf.tags); begin += 2 {
		types = append(types, crf.tags[begin][2:])
	}
	return &Bundle{"", manifest, tokenizer, crf, newPosterior(crf, *manifest.Temperature), types}, nil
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
