package onnx

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	piicrf "github.com/piicrf/piicrf/go"
)

func TestAnEditedFileCostsOnlyWhatChangedAndGetsTheSameAnswer(t *testing.T) {
	ctx := context.Background()
	bundle, m := load(t, "../testdata/bundle2", Config{Workers: 2}, 2)
	var windows atomic.Int32
	detector, err := piicrf.NewDetector(ctx, bundle, &watched{m, func([]int64) { windows.Add(1) }})
	if err != nil {
		t.Fatal(err)
	}
	dice, words := rand.New(rand.NewPCG(1, 2)), strings.Fields("we sent the order to Marta Okonkwo on 415-555-0173")
	lines := make([]string, 400)
	for at := range lines {
		for range 1 + dice.IntN(6) {
			lines[at] += words[dice.IntN(len(words))] + " "
		}
	}
	cache := piicrf.NewCache(1 << 20)
	read := func(lines []string, caller string, options ...piicrf.Option) (cost int32) {
		t.Helper()
		var text string
		for at, line := range lines {
			text += fmt.Sprintf("%6d\t%s\n", at+1, line)
		}
		want, err := detector.Detect(ctx, text, options...)
		if err != nil || len(want) < 50 {
			t.Fatalf("got %d entities and %v", len(want), err)
		}
		conversation, err := detector.NewConversation(piicrf.ConversationConfig{Cache: cache, Caller: caller, Options: options})
		if err != nil {
			t.Fatal(err)
		}
		windows.Store(0)
		if got, err := conversation.Detect(ctx, text); err != nil || !slices.Equal(got, want) {
			t.Errorf("the cache changed the answer; the error is %v", err)
		}
		return windows.Load()
	}
	first := read(lines, "Ann")
	edited := slices.Insert(slices.Clone(lines), 3, "write to greta@example.com")
	if again := read(edited, "Ann"); again == 0 || 10*again > first {
		t.Errorf("the edit cost %d windows, and the first reading %d", again, first)
	}
	if other := read(lines, "Bob"); 10*other < 9*first {
		t.Errorf("another caller needed only %d of %d windows", other, first)
	}
	read(lines, "Ann", piicrf.WithOperatingPoint(piicrf.Strict))
}
