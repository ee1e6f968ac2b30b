package onnx_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/golden"
	"github.com/piicrf/piicrf/go/internal/testbed"
	"github.com/piicrf/piicrf/go/onnx"
)

const tinyBundle = "../testdata/bundle"

var ctx = context.Background()

// everything reports even the faintest spans, so that the tests have some whatever the tiny model has learnt.
var everything = []piicrf.Option{piicrf.WithOperatingPoint(piicrf.Strict), piicrf.WithThreshold(0)}

const letter = "My name is Marta Okonkwo. Write to marta@example.org or call 415-555-0173. "

func open(t *testing.T) *piicrf.Detector {
	t.Helper()
	testbed.RequireRuntime(t)
	detector, err := onnx.Open(ctx, tinyBundle, onnx.Config{Workers: 2})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := detector.Close(); err != nil {
			t.Error(err)
		}
	})
	return detector
}

func TestAnswersDoNotDependOnOtherCallsOrTheirCancelling(t *testing.T) {
	detector := open(t)
	var group sync.WaitGroup
	for caller := range 8 {
		text := strings.Repeat(letter, 1+3*caller)
		alone, err := detector.Detect(ctx, text, everything...)
		if err != nil || len(alone) == 0 {
			t.Fatalf("got %v, %v", alone, err)
		}
		group.Add(1)
		go func() {
			defer group.Done()
			for round := range 10 {
				brief, cancel := context.WithTimeout(ctx, time.Duration(round)*300*time.Microsecond)
				got, err := detector.Detect(brief, text, everything...)
				if cancel(); errors.Is(err, context.DeadlineExceeded) {
					got, err = detector.Detect(ctx, text, everything...)
				}
				if err != nil || !slices.Equal(got, alone) {
					t.Errorf("got %v, %v\nwant %v", got, err, alone)
				}
			}
		}()
	}
	group.Wait()
}

func TestEmissionsUnlikeTheRecordedOnesFailTheSelfTest(t *testing.T) {
	testbed.RequireRuntime(t)
	dir := testbed.Copy(t, tinyBundle)
	var manifest map[string]any
	if err := json.Unmarshal(testbed.Read(t, dir, "manifest.json"), &manifest); err != nil {
		t.Fatal(err)
	}
	first := manifest["self_test"].(map[string]any)["cases"].([]any)[0].(map[string]any)
	for _, row := range first["emissions"].([]any) {
		slices.Reverse(row.([]any))
	}
	testbed.WriteJSON(t, dir, "manifest.json", manifest)
	if _, err := onnx.Open(ctx, dir, onnx.Config{}); err == nil || !strings.Contains(err.Error(), "fails self-test 1") {
		t.Errorf("got %v", err)
	}
}

func TestAFileThatIsNoModelIsRefused(t *testing.T) {
	testbed.RequireRuntime(t)
	dir := testbed.Copy(t, tinyBundle)
	testbed.Write(t, dir, "model.onnx", testbed.Read(t, dir, "model.onnx")[:999])
	testbed.Rehash(t, dir)
	if _, err := onnx.Open(ctx, dir, onnx.Config{}); err == nil || !strings.Contains(err.Error(), "cannot load") {
		t.Errorf("got %v", err)
	}
}

func TestAFailedRunDoesNotQuoteTokenIds(t *testing.T) {
	testbed.RequireRuntime(t)
	dir := testbed.Copy(t, tinyBundle)
	var tokenizer map[string]any
	if err := json.Unmarshal(testbed.Read(t, dir, "tokenizer.json"), &tokenizer); err != nil {
		t.Fatal(err)
	}
	tokenizer["model"].(map[string]any)["vocab"].(map[string]any)["zzqzz"] = 987654 // beyond the model's embeddings
	testbed.WriteJSON(t, dir, "tokenizer.json", tokenizer)
	testbed.Rehash(t, dir)
	detector, err := onnx.Open(ctx, dir, onnx.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer detector.Close()
	if _, err := detector.Detect(ctx, "zzqzz"); err == nil || strings.Contains(err.Error(), "987654") {
		t.Errorf("got %v", err)
	}
}

func TestABundleOfFormat2FindsWhatItsReleaseRecorded(t *testing.T) {
	testbed.RequireRuntime(t)
	detector, err := onnx.Open(ctx, "../testdata/bundle2", onnx.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer detector.Close()
	type recordedCase struct {
		Text     string
		Entities struct{ Balanced []piicrf.Entity }
	}
	recorded, same := 0, 0
	for _, want := range golden.Cases[recordedCase](t, "../testdata/bundle2/golden.json") {
		found, err := detector.Detect(ctx, want.Text)
		if err != nil {
			t.Fatal(err)
		}
		for _, old := range want.Entities.Balanced {
			if recorded++; slices.ContainsFunc(found, func(e piicrf.Entity) bool { return e.Text == old.Text }) {
				same++
			}
		}
	}
	// Rules have changed since, and another CPU may turn a close call.
	if recorded < 15 || 10*same < 8*recorded {
		t.Errorf("found %d of the %d recorded values", same, recorded)
	}
}
