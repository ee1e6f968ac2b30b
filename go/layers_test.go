package piicrf_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/piicrf/piicrf/go"

// layers has the folders, lowest first. Each may import itself and those before it. Python's are in pyproject.toml.
var layers = []string{
	"internal/parallel", "internal/strictjson",
	"internal/crf", "internal/text", "internal/tokenizer", "internal/bundle", "internal/tagger", "internal/policy", "internal/masking",
	"policy", ".", "onnx",
	"internal/fingerprints", "internal/service", "server", "chat", "gateway", "internal/activity", "internal/agents", "cmd",
	"internal/golden", "internal/testbed", // for tests alone
}

func layerOf(path string) int {
	folder := strings.TrimPrefix(path, module+"/")
	if path == module {
		folder = "."
	}
	return slices.IndexFunc(layers, func(layer string) bool { return strings.HasPrefix(folder+"/", layer+"/") })
}

// TestLayers is part of `make lint`.
func TestLayers(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSpace(string(listing)), "\n") {
		paths := strings.Fields(line)
		own := layerOf(paths[0])
		if own < 0 {
			t.Errorf("%s is in no layer; add it to the list", paths[0])
			continue
		}
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) && layerOf(imported) > own {
				t.Errorf("%s imports %s, which lies above it", paths[0], imported)
			}
			if needsCgo := imported == "C" || strings.Contains(imported, "onnxruntime"); needsCgo && own <= layerOf(module) {
				t.Errorf("%s imports %s, and the root package must build without cgo", paths[0], imported)
			}
		}
	}
}
