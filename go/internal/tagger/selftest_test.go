package tagger_test

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/testbed"
)

var (
	ctx     = context.Background()
	phrases = map[string]string{"Ann": "NAME", "Bob": "NAME", "Zoe": "NAME", "555-0173": "PHONE"}
)

// distorted changes a model's output.
type distorted struct {
	piicrf.Model
	change func([]float32) []float32
}

func (d distorted) Emissions(ctx context.Context, ids []int64) ([]float32, error) {
	emissions, err := d.Model.Emissions(ctx, ids)
	return d.change(emissions), err
}

func TestTheSelfTestRefusesAModelThatGoesWrong(t *testing.T) {
	for want, change := range map[string]func([]float32) []float32{
		"off by 100%":  func(e []float32) []float32 { return make([]float32, len(e)) },
		"off by NaN%":  func(e []float32) []float32 { return slices.Repeat([]float32{float32(math.NaN())}, len(e)) },
		"does not fit": func(e []float32) []float32 { return e[1:] },
	} {
		dir, model := testbed.NewBundle(t, phrases)
		bundle, err := piicrf.LoadBundle(dir)
		if err != nil {
			t.Fatal(err)
		}
		_, err = piicrf.NewDetector(ctx, bundle, distorted{model, change})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		if !model.Closed.Load() {
			t.Error("the refused model was left open")
		}
	}
}
