package onnx

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	piicrf "github.com/piicrf/piicrf/go"
)

// watched is a model that the test may look in on. It does not own the real one.
type watched struct {
	*model
	before func(ids []int64)
}

func (w *watched) Emissions(ctx context.Context, ids []int64) ([]float32, error) {
	w.before(ids)
	return w.model.Emissions(ctx, ids)
}

func (*watched) Close() error { return nil }

func watch(t *testing.T, workers int) (*piicrf.Detector, *watched) {
	bundle, m := load(t, chosenBundle, Config{Workers: workers}, workers)
	w := &watched{m, func([]int64) {}}
	detector, err := piicrf.NewDetector(context.Background(), bundle, w)
	if err != nil {
		t.Fatal(err)
	}
	return detector, w
}

func TestShortTextsOvertakeLongOnesThatFillTheWorkers(t *testing.T) {
	for _, workers := range []int{1, 2} {
		detector, model := watch(t, workers)
		ctx, cancel := context.WithCancel(context.Background())
		marks, long := []string{";", "!", "?"}, make(chan error)
		var seen sync.Map
		running := make(chan struct{}, 100)
		model.before = func(ids []int64) {
			if _, again := seen.LoadOrStore(ids[len(ids)/2], true); !again {
				running <- struct{}{}
			}
		}
		for _, mark := range marks {
			go func() {
				_, err := detector.Detect(ctx, strings.Repeat(mark, 1<<18)) // over a thousand windows
				long <- err
			}()
			<-running
		}
		for range 10 {
			if _, err := detector.Detect(ctx, "A short one."); err != nil {
				t.Error(err)
			}
		}
		cancel()
		for range marks {
			if err := <-long; !errors.Is(err, context.Canceled) {
				t.Errorf("on %d workers, a long text ended before the short ones, with %v", workers, err)
			}
		}
	}
}

func TestALongTextGetsTheSameBitsWhateverTheLoad(t *testing.T) {
	text, _ := sample(t, 1500)
	oneByOne, _ := watch(t, 1)
	want, err := oneByOne.Detect(context.Background(), text)
	if err != nil || len(want) == 0 {
		t.Fatalf("got %d entities and %v", len(want), err)
	}
	detector, _ := watch(t, 3)
	for _, callers := range []int{1, 2, 5} {
		var all sync.WaitGroup
		for range callers {
			all.Add(1)
			go func() {
				defer all.Done()
				if got, err := detector.Detect(context.Background(), text); err != nil || !slices.Equal(got, want) {
					t.Errorf("with %d callers the answer differs; the error is %v", callers, err)
				}
			}()
		}
		all.Wait()
	}
}
