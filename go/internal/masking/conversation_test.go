package masking_test

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/testbed"
	"github.com/piicrf/piicrf/go/policy"
)

func newConversation(t testing.TB, d *piicrf.Detector, config piicrf.ConversationConfig) *piicrf.Conversation {
	t.Helper()
	conversation, err := d.NewConversation(config)
	if err != nil {
		t.Fatal(err)
	}
	return conversation
}

// marked masks a turn in which <angle brackets> mark what a detector would find.
func marked(c *piicrf.Conversation, answer bool, turn string) string {
	var text string
	var found []piicrf.Entity
	for at, part := range regexp.MustCompile("[<>]").Split(turn, -1) {
		if at%2 == 1 {
			found = append(found, piicrf.Entity{Text: part, Label: "X", Source: "model", Confidence: 1, Start: len(text), End: len(text) + len(part)})
		}
		text += part
	}
	return c.Replace([]string{text}, [][]piicrf.Entity{found}, answer)[0].Text
}

func TestValuesAreCarriedIntoLaterTurns(t *testing.T) {
	detector, _ := testbed.NewDetector(t, phrases)
	long := strings.Repeat("k9/", 400)
	for _, test := range []struct {
		first  string
		answer bool
		second string
		want   string
	}{
		{"<Ann>", false, "<Bob>, Ann, Annual, Ann_x, Anns", "[X_2], [X_1], Annual, Ann_x, Anns"},
		{"<Ann>", true, "Ann, Annual, _Ann_, Ann7, Anns", "[X_1], Annual, _[X_1]_, [X_1]7, [X_1]s"},
		{"<42> <J>", false, "42 J", "42 J"},
		{"<42> <J>", true, "42 J 3f42 420", "[X_1] J 3f42 420"},
		{"<Ann> <Lee>", true, "<Ann Lee>", "[X_1] [X_2]"},
		{"<Ann> <Lee>", true, "<Ann Lee!>", "[X_3]"},
		{"<Ann Lee> <Lee Roy>", false, "Ann Lee Roy", "[X_3]"},
		{"<Ann Lee> <Lee Roy> <Roy>", true, "Ann Lee Roy", "[X_1] [X_3]"},
		{"<" + long + ">", false, "(" + long + ") " + long[:299] + "…", "([X_1]) [X_2]…"},
		{"<Ann>", false, "[X_1] [X_2] <Bob>", "[LITERAL_1] [X_2] [X_3]"},
		{"X_1 = <Ann>", false, `X_1 \[X\_2\] <Bob>`, `X_1 \[X\_2\] [X_3]`},
		{"<Ann> <Will> <elif>", false, "ann ANN Will will elif", "[X_1b] [X_1c] [X_2] will elif"},
	} {
		c := newConversation(t, detector, piicrf.ConversationConfig{})
		marked(c, false, test.first)
		if got := marked(c, test.answer, test.second); got != test.want {
			t.Errorf("%.40q then %.40q: got %.60q, want %q", test.first, test.second, got, test.want)
		}
	}
}

func TestRedactAllMasksAValueInEveryText(t *testing.T) {
	// The second phrase hides the name from the model, and its own type is not asked for.
	detector, _ := testbed.NewDetector(t, map[string]string{"Ann": "NAME", "Miss Ann": "TITLE"})
	redactions, err := detector.RedactAll(ctx, []string{"Miss Ann", "Ann"}, piicrf.WithTypes("NAME"))
	if err != nil || redactions[0].Text != "Miss [NAME_1]" || redactions[1].Text != "[NAME_1]" {
		t.Errorf("got %v, %v", redactions, err)
	}
}

func randomText(dice *rand.Rand, parts ...string) string {
	var text strings.Builder
	for range dice.IntN(12) {
		text.WriteString(parts[dice.IntN(len(parts))])
	}
	return text.String()
}

func TestEveryTurnIsRestoredExactlyWhateverComesLater(t *testing.T) {
	detector, _ := testbed.NewDetector(t, phrases)
	dice := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		c := newConversation(t, detector, piicrf.ConversationConfig{})
		var texts, masked []string
		for range 5 {
			text := randomText(dice, "Ann", "Bob", " ", " ", "[", "]", `\`, "NAME_1", "[NAME_2]", `NAME\_1`, "[LITERAL_1]", "s", "é")
			redact := []func(context.Context, ...string) ([]piicrf.Redaction, error){c.Redact, c.RedactAnswer}[dice.IntN(2)]
			redactions, err := redact(ctx, text)
			if err != nil {
				t.Fatal(err)
			}
			texts, masked = append(texts, text), append(masked, redactions[0].Text)
		}
		restorer := piicrf.NewRestorer(c.Mapping())
		for at, text := range texts {
			if restorer.Restore(masked[at]) != text {
				t.Fatalf("%q became %q, then %q, in %q", text, masked[at], restorer.Restore(masked[at]), texts)
			}
		}
	}
}

func TestKeyedPlaceholdersSurviveTrimming(t *testing.T) {
	detector, _ := testbed.NewDetector(t, phrases)
	last := func(key string, turns ...string) (masked string) {
		c := newConversation(t, detector, piicrf.ConversationConfig{Key: []byte(key)})
		for _, turn := range turns {
			masked = marked(c, false, turn)
		}
		return masked
	}
	const key = "0123456789abcdef"
	whole := last(key, "<Ann>", "<Bob>")
	if whole != last(key, "<Bob>") || whole == last(key+"!", "<Bob>") || whole == last(key, whole, "<Bob>") {
		t.Errorf("%s should depend on the key, and on nothing else but a clash", whole)
	}
	if _, err := detector.NewConversation(piicrf.ConversationConfig{Key: []byte{}}); !errors.Is(err, piicrf.ErrOption) {
		t.Errorf("an empty key: got %v", err)
	}
}

func TestTheCacheServesOnlyTheSameDetectorOptionsAndCaller(t *testing.T) {
	cache, windows := piicrf.NewCache(1<<20), 0
	newDetector := func() *piicrf.Detector {
		detector, model := testbed.NewDetector(t, phrases)
		model.Before = func(context.Context, []int64) error { windows++; return nil }
		return detector
	}
	first, second := newDetector(), newDetector()
	personal, _ := policy.Builtin(policy.Personal)
	for at, test := range []struct {
		detector *piicrf.Detector
		caller   string
		option   piicrf.Option
	}{
		{first, "a", piicrf.WithRepeats(true)}, {first, "b", piicrf.WithRepeats(true)}, {second, "a", piicrf.WithRepeats(true)},
		{first, "a", piicrf.WithRepeats(false)}, {first, "a", piicrf.WithThreshold(1)}, {first, "a", piicrf.WithAllowList("Ann")},
		{first, "a", piicrf.WithTypes("NAME")}, {first, "a", piicrf.WithOperatingPoint(piicrf.Strict)},
		{first, "a", piicrf.WithPolicy(personal)},
	} {
		want, _ := test.detector.Detect(ctx, "Ann, Bob", test.option)
		for _, wantWindows := range []int{1, 0} {
			windows = 0
			config := piicrf.ConversationConfig{Options: []piicrf.Option{test.option}, Cache: cache, Caller: test.caller}
			got, err := newConversation(t, test.detector, config).Detect(ctx, "Ann, Bob")
			if err != nil || !slices.Equal(got, want) || windows != wantWindows {
				t.Errorf("case %d: got %v, %v after %d windows, want %v after %d", at, got, err, windows, want, wantWindows)
			}
			clear(got) // must not reach the cache
		}
	}
}

func TestTheCacheForgetsWhatWasUsedLongestAgo(t *testing.T) {
	detector, _ := testbed.NewDetector(t, phrases)
	cache := piicrf.NewCache(2000)
	c := newConversation(t, detector, piicrf.ConversationConfig{Cache: cache})
	for at := range 50 {
		if _, err := c.Redact(ctx, "Ann", strings.Repeat("x", at+1), strings.Repeat("Bob ", 100)); err != nil {
			t.Fatal(err)
		}
	}
	if stats := cache.Stats(); stats.Hits != 49 || stats.Bytes > 2000 {
		t.Errorf("got %+v", stats)
	}
}

func TestAFailedTurnLeavesNoTrace(t *testing.T) {
	detector, model := testbed.NewDetector(t, phrases)
	c := newConversation(t, detector, piicrf.ConversationConfig{Cache: piicrf.NewCache(1 << 20)})
	broken := errors.New("broken")
	model.Before = func(_ context.Context, ids []int64) error { return map[bool]error{true: broken}[ids[1] == 'B'] }
	if _, err := c.Redact(ctx, "Ann", "Bob"); !errors.Is(err, broken) {
		t.Fatalf("got %v", err)
	}
	model.Before = nil
	if _, err := c.Redact(ctx, "Bob"); err != nil || !maps.Equal(c.Mapping(), map[string]string{"[NAME_1]": "Bob"}) {
		t.Errorf("got %v, %v", c.Mapping(), err)
	}
}

var (
	ctx     = context.Background()
	phrases = map[string]string{"Ann": "NAME", "Bob": "NAME", "Zoe": "NAME", "555-0173": "PHONE"}
)
