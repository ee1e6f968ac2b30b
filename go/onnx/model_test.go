package onnx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/testbed"
	"github.com/piicrf/piicrf/go/internal/tokenizer"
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
	m, err := newModel(bundle, pin(bundle.ModelPath()), config, cpus)
	if err != nil {
		t.Fatal(err)
	}
	m.tested.Store(true)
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
	tokenizer, err := tokenizer.Parse(testbed.Read(t, chosenBundle, "tokenizer.json"))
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
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			_, m := load(t, tinyBundle, test.config, test.cpus)
			if borrows(t, m) != test.borrows || cap(m.workers) != test.workers {
				t.Errorf("got %+v", m)
			}
			if m.windows.Add(2); m.session() != m.usual {
				t.Error("a window in company took the idle cores")
			}
		})
	}
}

// borrows runs a lone window, and says whether the next one would take the idle cores.
func borrows(t *testing.T, m *model) bool {
	t.Helper()
	if _, err := m.Emissions(context.Background(), []int64{2, 3}); err != nil {
		t.Fatal(err)
	}
	m.loadingLone.Wait()
	return m.session() != m.usual
}

func TestTwoModelsOnOnePathEachLoadTheirSecondCopy(t *testing.T) {
	_, first := load(t, tinyBundle, Config{}, 2)
	_, second := load(t, tinyBundle, Config{}, 2)
	if !borrows(t, first) || !borrows(t, second) {
		t.Error("a second copy is missing")
	}
}

func TestTheSelfTestLoadsNoSecondCopy(t *testing.T) {
	_, m := load(t, tinyBundle, Config{}, 2)
	if m.tested.Store(false); borrows(t, m) {
		t.Error("it was loaded")
	}
}

func TestAFileThatChangedButKeptItsTimeIsReportedAndNotLoaded(t *testing.T) {
	dir := testbed.Copy(t, tinyBundle)
	bundle, m := load(t, dir, Config{}, 2)
	before, err := os.Stat(bundle.ModelPath())
	if err != nil {
		t.Fatal(err)
	}
	content := testbed.Read(t, dir, "model.onnx")
	content[len(content)/2]++ // one weight, so the file would still load
	testbed.Write(t, dir, "model.onnx", content)
	if err := os.Chtimes(bundle.ModelPath(), time.Time{}, before.ModTime()); err != nil {
		t.Fatal(err)
	}
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	if borrows(t, m) || !strings.Contains(logged.String(), "has changed since the bundle was loaded") {
		t.Errorf("the file was loaded, or the log lacks the cause: %q", &logged)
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
