package onnx

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/testbed"
	"github.com/piicrf/piicrf/go/server"
)

// BenchmarkViterbi decodes the model's emissions for 512 tokens. It gives no word flags, which would only lessen
// the work of piicrf's decoder.
func BenchmarkViterbi(b *testing.B) {
	_, m := load(b, chosenBundle, Config{Threads: 1}, 1)
	var manifest struct {
		Special struct{ CLS, SEP int64 } `json:"special_tokens"`
	}
	var file struct {
		Moves [][]float32 `json:"transitions"`
		Start []float32   `json:"start_transitions"`
		End   []float32   `json:"end_transitions"`
	}
	for name, content := range map[string]any{"manifest.json": &manifest, "crf_transitions.json": &file} {
		if err := json.Unmarshal(testbed.Read(b, chosenBundle, name), content); err != nil {
			b.Fatal(err)
		}
	}
	crf, err := piicrf.LoadCRF(chosenBundle)
	if err != nil {
		b.Fatal(err)
	}
	_, ids := sample(b, 512)
	var emissions []float32
	for window := range slices.Chunk(ids, 128) { // a length that any bundle takes
		scores, err := m.Emissions(context.Background(), slices.Concat([]int64{manifest.Special.CLS}, window, []int64{manifest.Special.SEP}))
		if err != nil {
			b.Fatal(err)
		}
		emissions = append(emissions, scores[len(file.Start):len(scores)-len(file.Start)]...)
	}
	textbook := testbed.NewTextbook(file.Moves, file.Start, file.End)
	wantPath, wantScore := textbook.Viterbi(emissions, nil)
	if path, score, err := crf.Viterbi(emissions, nil); err != nil || score != wantScore || !slices.Equal(path, wantPath) {
		b.Fatalf("got %v, %v, %v\nwant %v, %v", path, score, err, wantPath, wantScore)
	}
	b.Run("textbook", func(b *testing.B) {
		b.ReportAllocs()
		for range b.N {
			textbook.Viterbi(emissions, nil)
		}
	})
	b.Run("piicrf", func(b *testing.B) {
		path, _, _ := crf.Viterbi(emissions, nil)
		b.ReportAllocs()
		b.ResetTimer()
		for range b.N {
			path, _, _ = crf.ViterbiInto(path, emissions, nil)
		}
	})
}

// remembering runs the model once for each window, and then replays its answer. It serves one caller at a time.
func remembering(m *model) testbed.ModelFunc {
	answers := map[uint64][]float32{}
	return func(ctx context.Context, ids []int64) (_ []float32, err error) {
		var key uint64
		for _, id := range ids {
			key = key*1_000_003 + uint64(id)
		}
		if answers[key] == nil {
			answers[key], err = m.Emissions(ctx, ids)
		}
		return slices.Clone(answers[key]), err
	}
}

// BenchmarkAllButTheModel times a request over loopback, the client's part included, on replayed emissions.
func BenchmarkAllButTheModel(b *testing.B) {
	bundle, m := load(b, chosenBundle, Config{Threads: 1}, 1)
	handler, err := server.New(context.Background(), server.Config{
		Open: func(ctx context.Context) (*piicrf.Detector, error) {
			return piicrf.NewDetector(ctx, bundle, remembering(m))
		},
		Logger: slog.New(slog.NewJSONHandler(io.Discard, nil)),
	})
	if err != nil {
		b.Fatal(err)
	}
	listening := httptest.NewServer(handler)
	defer listening.Close()
	for _, tokens := range []int{30, 500, 20_000} {
		text, _ := sample(b, tokens)
		body, _ := json.Marshal(map[string]string{"text": text})
		b.Run(fmt.Sprint(tokens), func(b *testing.B) {
			b.ReportAllocs()
			for round := range 1 + b.N {
				answer, err := http.Post(listening.URL+"/v1/detect", "application/json", strings.NewReader(string(body)))
				if err != nil || answer.StatusCode != http.StatusOK {
					b.Fatal(answer, err)
				}
				_, _ = io.Copy(io.Discard, answer.Body)
				answer.Body.Close()
				if round == 0 {
					b.ResetTimer()
				}
			}
		})
	}
}
