package onnx

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"testing"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/testbed"
	"github.com/piicrf/piicrf/go/internal/wordpiece"
)

const tinyBundle = "../testdata/bundle"

// chosenBundle lets PIICRF_BUNDLE name another bundle than the tiny one, by its absolute path.
var chosenBundle = cmp.Or(os.Getenv("PIICRF_BUNDLE"), tinyBundle)

func load(t testing.TB, dir string, config Config, cpus int) (*piicrf.Bundle, *model) {
	t.Helper()
	testbed.RequireRuntime(t)
	bundle, err := piicrf.LoadBundle(dir)
	if err := errors.Join(err, loadRuntime("")); err != nil {
		t.Fatal(err)
	}
	m, err := newModel(bundle, config, cpus)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := m.Close(); err != nil {
			t.Error(err)
		}
	})
	return bundle, m
}

// sample returns the first count tokens of testdata/thread.txt, which is repeated if need be.
func sample(t testing.TB, count int) (text string, ids []int64) {
	t.Helper()
	tokenizer, err := wordpiece.Parse(testbed.Read(t, chosenBundle, "tokenizer.json"))
	if err != nil {
		t.Fatal(err)
	}
	thread := testbed.Read(t, "testdata", "thread.txt")
	text = string(slices.Repeat(thread, 1+count/len(tokenizer.Encode(string(thread)))))
	tokens := tokenizer.Encode(text)[:count]
	for _, token := range tokens {
		ids = append(ids, int64(token.ID))
	}
	return text[:tokens[count-1].End], ids
}

func TestOnlyALoneWindowTakesIdleCores(t *testing.T) {
	for _, test := range []struct {
		config        Config
		cpus, workers int
		borrows       bool
	}{
		{Config{}, 1, 1, false},
		{Config{}, 2, 2, true},
		{Config{}, 64, 4, true},
		{Config{Threads: 1}, 2, 2, false},
		{Config{Threads: 2}, 2, 2, false},
		{Config{Workers: 1}, 2, 1, false},
		{Config{Workers: 8}, 1, 8, false},
	} {
		_, m := load(t, tinyBundle, test.config, test.cpus)
		if _, err := m.Emissions(context.Background(), []int64{2, 3}); err != nil {
			t.Fatal(err)
		}
		m.windows.Add(1)
		alone := m.session()
		m.windows.Add(1)
		if (alone != m.usual) != test.borrows || m.session() != m.usual || cap(m.workers) != test.workers {
			t.Errorf("%+v: got %+v", test, m)
		}
	}
}

func TestEmissionsAreTheSameOnAnyNumberOfThreads(t *testing.T) {
	_, one := load(t, chosenBundle, Config{Threads: 1}, 1)
	var others []*model
	for threads := 2; threads <= maxLoneThreads; threads++ {
		_, other := load(t, chosenBundle, Config{Threads: threads}, 1)
		others = append(others, other)
	}
	_, ids := sample(t, 256)
	for _, length := range []int{3, 4, 7, 16, 17, 30, 47, 63, 64, 65, 100, 129, 191, 256} {
		want, err := one.Emissions(context.Background(), ids[:length])
		if err != nil {
			t.Fatal(err)
		}
		for at, other := range others {
			got, err := other.Emissions(context.Background(), ids[:length])
			if err != nil || !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) }) {
				t.Errorf("%d tokens on %d threads differ; the error is %v", length, at+2, err)
			}
		}
	}
}
