package onnx_test

import (
	"context"
	"fmt"
	"log"
	"sync/atomic"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/onnx"
)

// These four types stand in for the Kiji proxy's own.
type (
	Detector interface {
		GetName() string
		Detect(context.Context, DetectorInput) (DetectorOutput, error)
		SetEntityConfidenceThreshold(float64)
		Close() error
	}
	DetectorInput  struct{ Text string }
	DetectorOutput struct {
		Text     string
		Entities []Entity
	}
	Entity struct {
		Text, Label      string
		StartPos, EndPos int // UTF-8 bytes, as ours are
		Confidence       float64
	}
)

type adapter struct {
	*piicrf.Detector
	threshold atomic.Pointer[float64]
}

func (a *adapter) GetName() string { return "piicrf" }

func (a *adapter) SetEntityConfidenceThreshold(threshold float64) { a.threshold.Store(&threshold) }

func (a *adapter) Detect(ctx context.Context, input DetectorInput) (DetectorOutput, error) {
	var options []piicrf.Option
	if threshold := a.threshold.Load(); threshold != nil {
		options = append(options, piicrf.WithThreshold(*threshold))
	}
	found, err := a.Detector.Detect(ctx, input.Text, options...)
	output := DetectorOutput{Text: input.Text}
	for _, e := range found {
		output.Entities = append(output.Entities, Entity{e.Text, e.Label, e.Start, e.End, e.Confidence})
	}
	return output, err
}

// An adapter to the Kiji proxy's detector interface. Kiji has no plug-ins, so this goes into a copy of its source.
func Example_kiji() {
	ctx := context.Background()
	opened, err := onnx.Open(ctx, "../testdata/bundle", onnx.Config{})
	if err != nil {
		log.Fatal(err)
	}
	var detector Detector = &adapter{Detector: opened}
	defer detector.Close()

	detector.SetEntityConfidenceThreshold(0.25)
	output, err := detector.Detect(ctx, DetectorInput{Text: "Write to marta@example.org today."})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %+v\n", detector.GetName(), output.Entities)
}
