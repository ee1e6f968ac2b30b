package policy

import (
	"cmp"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var slot = regexp.MustCompile(`‹(\w+) (\d+)›`)

func filled(example string, alphabets map[string]string, rng *rand.Rand) string {
	return slot.ReplaceAllStringFunc(example, func(found string) string {
		parts := slot.FindStringSubmatch(found)
		alphabet := alphabets[parts[1]]
		count, _ := strconv.Atoi(parts[2])
		characters := make([]byte, count)
		for at := range characters {
			characters[at] = alphabet[rng.IntN(len(alphabet))]
		}
		return string(characters)
	})
}

func TestEachRuleAgreesWithItsExamples(t *testing.T) {
	const rounds = 15
	d, rules := readData(), slices.Concat(builtin().rules, builtin().harmless)
	for at, e := range slices.Concat(d.Rule, d.Harmless) {
		t.Run(e.Name, func(t *testing.T) {
			if len(e.Finds) == 0 || len(e.Leaves) == 0 {
				t.Fatal("no examples")
			}
			rng := rand.New(rand.NewPCG(1, 2))
			for _, prefix := range strings.Fields(cmp.Or(e.Prefixes, "none")) {
				vendor := strings.NewReplacer("<<key>>", prefix+e.Sample, "<<prefix>>", prefix)
				for _, example := range slices.Repeat(slices.Concat(e.Finds, e.Leaves), rounds) {
					want := filled(vendor.Replace(example), d.Alphabets, rng)
					got := strings.NewReplacer("«", "", "»", "").Replace(want)
					for _, span := range slices.Backward(rules[at].find(nil, got, lowered(got))) {
						got = got[:span.Start] + "«" + span.in(got) + "»" + got[span.End:]
					}
					if got != want {
						t.Fatalf("\n got %q\nwant %q", got, want)
					}
				}
			}
		})
	}
}
