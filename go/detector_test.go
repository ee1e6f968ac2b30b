package piicrf_test

import (
	"context"
	"errors"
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

func values(t *testing.T, detector *piicrf.Detector, text string, options ...piicrf.Option) []string {
	t.Helper()
	entities, err := detector.Detect(ctx, text, options...)
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, entity := range entities {
		found = append(found, text[entity.Start:entity.End])
	}
	return found
}

func TestOffsetsAreBytesOfTheOriginal(t *testing.T) {
	detector, _ := testbed.NewDetector(t, phrases)
	for text, want := range map[string][]string{
		"":                            nil,
		"é王😀 Ann":                     {"Ann"},
		"\xff\xfe\xe2\x82 Ann \xc3":   {"Ann"},
		"A\xffn\u200bn\x00 and Bob":   {"A\xffn\u200bn", "Bob"},
		"Zo\u00eb, Zoe\u0308\r\n":     {"Zo\u00eb", "Zoe\u0308"},
		"Announcements, then [SEP] .": nil, // no span ends inside a word
	} {
		if got := values(t, detector, text); !slices.Equal(got, want) {
			t.Errorf("%+q: got %+q, want %+q", text, got, want)
		}
	}
}

func TestAValueIsFoundWhereverTheWindowsFall(t *testing.T) {
	detector, _ := testbed.NewDetector(t, phrases)
	for before := range 140 {
		text := strings.Repeat("x ", before) + "555-0173" + strings.Repeat(" x", 139-before)
		if got := values(t, detector, text); !slices.Equal(got, []string{"555-0173"}) {
			t.Fatalf("after %d tokens: got %q", before, got)
		}
	}
}

func TestOptions(t *testing.T) {
	detector, model := testbed.NewDetector(t, phrases)
	// Reversed, so that only the first window's Ann is seen and the second can be found only as a repeat.
	model.Before = func(_ context.Context, ids []int64) error {
		if ids[1] != 'A' {
			slices.Reverse(ids)
		}
		return nil
	}
	text := "Ann 555-0173" + strings.Repeat(" x", 100) + " Ann"
	for name, test := range map[string]struct {
		options []piicrf.Option
		want    []string
	}{
		"default":    {nil, []string{"Ann", "555-0173", "Ann"}},
		"no repeats": {[]piicrf.Option{piicrf.WithRepeats(false)}, []string{"Ann", "555-0173"}},
		"types":      {[]piicrf.Option{piicrf.WithTypes("NAME"), piicrf.WithTypes("PHONE")}, []string{"555-0173"}},
		"allow":      {[]piicrf.Option{piicrf.WithAllowList("Ann")}, []string{"555-0173"}},
		"threshold":  {[]piicrf.Option{piicrf.WithThreshold(1)}, nil},
	} {
		if got := values(t, detector, text, test.options...); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
	if got := values(t, detector, "hello", piicrf.WithOperatingPoint(piicrf.Strict)); !slices.Equal(got, []string{"hello"}) {
		t.Errorf("strict: got %q", got)
	}
	for at, option := range []piicrf.Option{
		piicrf.WithTypes(), piicrf.WithTypes("NAME", "name"), piicrf.WithOperatingPoint("lax"),
		piicrf.WithThreshold(1.1), piicrf.WithThreshold(math.NaN()),
	} {
		if _, err := detector.Detect(ctx, "", option); !errors.Is(err, piicrf.ErrOption) {
			t.Errorf("bad option %d: got %v", at, err)
		}
	}
}

func TestRedactAllSharesOneNumbering(t *testing.T) {
	detector, _ := testbed.NewDetector(t, phrases)
	texts := []string{"Ann", "Bob and Ann", "[NAME_1]"}
	redactions, err := detector.RedactAll(ctx, texts)
	if err != nil {
		t.Fatal(err)
	}
	for at, want := range []string{"[NAME_2]", "[NAME_3] and [NAME_2]", "[NAME_1]"} {
		if got := redactions[at].Text; got != want || piicrf.Restore(got, redactions[0].Mapping) != texts[at] {
			t.Errorf("got %v, want %q", redactions[at], want)
		}
	}
}

func TestCancellingStopsTheWork(t *testing.T) {
	detector, model := testbed.NewDetector(t, phrases)
	cancellable, cancel := context.WithCancel(ctx)
	windows := 0
	model.Before = func(context.Context, []int64) error {
		windows++
		cancel()
		return nil
	}
	entities, err := detector.Detect(cancellable, strings.Repeat("Ann ", 1000))
	if !errors.Is(err, context.Canceled) || entities != nil || windows != 1 {
		t.Errorf("got %d entities and %v after %d windows", len(entities), err, windows)
	}
}

func TestFailuresAreNeverAnEmptyAnswer(t *testing.T) {
	detector, model := testbed.NewDetector(t, phrases)
	if _, err := detector.Detect(ctx, strings.Repeat("é", piicrf.MaxTextLength+1)); !errors.Is(err, piicrf.ErrTooLong) {
		t.Errorf("a text over the limit: got %v", err)
	}
	broken := errors.New("broken")
	model.Before = func(context.Context, []int64) error { return broken }
	if _, err := detector.Redact(ctx, "Ann"); !errors.Is(err, broken) {
		t.Errorf("a failing model: got %v", err)
	}
	if err := errors.Join(detector.Close(), detector.Close()); err != nil || !model.Closed.Load() {
		t.Errorf("closing: got %v", err)
	}
	if _, err := detector.Detect(ctx, "Ann"); !errors.Is(err, piicrf.ErrClosed) {
		t.Errorf("after closing: got %v", err)
	}
}

func FuzzRedactAndRestore(f *testing.F) {
	for _, seed := range []string{"Ann [NAME_1] Bob [[NAME_2]] Ann", "[Ann]\xff Zoe\u0308\u0301", "555-0173\x00555-0173"} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	detector, _ := testbed.NewDetector(f, phrases)
	f.Fuzz(func(t *testing.T, text string, strict bool) {
		point := map[bool]string{false: piicrf.Balanced, true: piicrf.Strict}[strict]
		redaction, err := detector.Redact(ctx, text, piicrf.WithOperatingPoint(point))
		if err != nil {
			t.Fatal(err)
		}
		previousEnd := 0
		for _, e := range redaction.Entities {
			if e.Start < previousEnd || e.Text == "" || e.Text != text[e.Start:e.End] || !(e.Confidence >= 0 && e.Confidence <= 1) {
				t.Fatalf("bad entity %+v", e)
			}
			previousEnd = e.End
		}
		if restored := piicrf.Restore(redaction.Text, redaction.Mapping); restored != text {
			t.Fatalf("restored %q", restored)
		}
	})
}

func TestATextOfSeveralPartsLosesNothing(t *testing.T) {
	detector, _ := testbed.NewDetector(t, phrases)
	text := strings.Repeat("555-0173 x Ann ", 3500) // 42,000 tokens
	if got := values(t, detector, text); !slices.Equal(got, slices.Repeat([]string{"555-0173", "Ann"}, 3500)) {
		t.Errorf("got %d values", len(got))
	}
}

func TestOptionsAreGivenOnceAndACallMayOverrideThem(t *testing.T) {
	open := func(options ...piicrf.Option) (*piicrf.Detector, error) {
		dir, model := testbed.NewBundle(t, phrases)
		bundle, err := piicrf.LoadBundle(dir)
		if err != nil {
			t.Fatal(err)
		}
		return piicrf.NewDetector(ctx, bundle, model, options...)
	}
	if _, err := open(piicrf.WithTypes("MAIL")); !errors.Is(err, piicrf.ErrOption) {
		t.Errorf("a bad option: got %v", err)
	}
	detector, err := open(piicrf.WithTypes("NAME"), piicrf.WithAllowList("Ann"))
	if err != nil {
		t.Fatal(err)
	}
	const text = "Ann, Bob, 555-0173"
	if got, err := detector.Redact(ctx, text); err != nil || got.Text != "Ann, [NAME_1], 555-0173" {
		t.Errorf("got %v, %v", got, err)
	}
	if got := values(t, detector, text, piicrf.WithAllowList("Bob")); !slices.Equal(got, []string{"Ann"}) {
		t.Errorf("got %q", got)
	}
}
