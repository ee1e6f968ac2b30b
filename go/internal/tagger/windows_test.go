package tagger_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/testbed"
)

type twoWorkers struct{ *testbed.Phrases }

func (twoWorkers) Workers() int { return 2 }

// started is a window that runs until the test sends its outcome.
type started struct {
	letter  int64
	outcome chan error
}

// stepped returns a detector with two workers, and each of its windows as it starts.
func stepped(t *testing.T) (*piicrf.Detector, <-chan started) {
	dir, model := testbed.NewBundle(t, phrases)
	bundle, err := piicrf.LoadBundle(dir)
	if err != nil {
		t.Fatal(err)
	}
	detector, err := piicrf.NewDetector(ctx, bundle, twoWorkers{model})
	if err != nil {
		t.Fatal(err)
	}
	starts := make(chan started)
	model.Before = func(ctx context.Context, ids []int64) error {
		window := started{ids[1], make(chan error)}
		select {
		case starts <- window:
		case <-ctx.Done():
		}
		select {
		case err := <-window.outcome:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return detector, starts
}

func TestALongTextTakesTheIdleWorkersAndGivesThemUpToOthers(t *testing.T) {
	detector, starts := stepped(t)
	cancellable, cancel := context.WithCancel(ctx)
	defer cancel()
	long := func(ctx context.Context, letter string) <-chan error {
		ended := make(chan error, 1)
		go func() {
			_, err := detector.Detect(ctx, strings.Repeat(letter+" ", 5000))
			ended <- err
		}()
		return ended
	}
	long(cancellable, "a")
	first, second := <-starts, <-starts // both start before either ends

	brief, leave := context.WithCancel(cancellable)
	left := long(brief, "b")
	other := <-starts
	first.outcome <- nil // and this worker is not taken again
	for range 20 {
		other.outcome <- nil
		if other = <-starts; other.letter != 'b' {
			t.Fatal("the first text kept both workers")
		}
		second.outcome <- nil
		if second = <-starts; second.letter != 'a' {
			t.Fatal("the second text took both workers")
		}
	}
	leave()
	<-left
	second.outcome <- nil
	if first, second = <-starts, <-starts; first.letter != 'a' || second.letter != 'a' {
		t.Error("the first text did not get both workers back")
	}
}

func TestOneFailedWindowFailsTheTextOnceTheOthersHaveEnded(t *testing.T) {
	detector, starts := stepped(t)
	broken, ended := errors.New("broken"), make(chan error)
	var released atomic.Bool
	go func() {
		_, err := detector.Detect(ctx, strings.Repeat("a ", 5000))
		if !released.Load() {
			err = errors.New("it returned while a window was using the model")
		}
		ended <- err
	}()
	first, second := <-starts, <-starts
	second.outcome <- broken
	released.Store(true)
	first.outcome <- nil
	for {
		select {
		case late := <-starts: // the failure may be noticed after the success
			late.outcome <- nil
		case err := <-ended:
			if !errors.Is(err, broken) {
				t.Errorf("got %v", err)
			}
			return
		}
	}
}
