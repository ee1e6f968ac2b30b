package onnx

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/testbed"
)

func TestShortTextsOvertakeALongOneOnOneWorker(t *testing.T) {
	bundle, model := load(t, tinyBundle, Config{Workers: 1}, 1)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	before := func() {}
	oneWorker := testbed.ModelFunc(func(ctx context.Context, ids []int64) ([]float32, error) {
		before()
		return model.Emissions(ctx, ids)
	})
	detector, err := piicrf.NewDetector(ctx, bundle, oneWorker)
	if err != nil {
		t.Fatal(err)
	}

	running, long := make(chan struct{}), make(chan error, 1)
	before = sync.OnceFunc(func() { close(running) })
	go func() {
		_, err := detector.Detect(ctx, strings.Repeat(".", 1<<20)) // thousands of windows
		long <- err
	}()
	<-running
	for range 10 {
		if _, err := detector.Detect(ctx, "A short one."); err != nil {
			t.Error(err)
		}
	}
	cancel()
	if err := <-long; !errors.Is(err, context.Canceled) {
		t.Errorf("the long text ended before the short ones, with %v", err)
	}
}
