package golden

import (
	"cmp"
	"math"
	"slices"

	"github.com/piicrf/piicrf/go/internal/policy"
)

// InBytes converts recorded entities.
func InBytes(text string, entities []policy.Entity) []policy.Entity {
	converted := slices.Clone(entities)
	for at, e := range entities {
		converted[at].Start, converted[at].End = ByteOffset(text, e.Start), ByteOffset(text, e.End)
		converted[at].Source = cmp.Or(e.Source, "model") // older golden files name none
	}
	return converted
}

// SameEntities allows for rounding in the confidences.
func SameEntities(got, want []policy.Entity) bool {
	return slices.EqualFunc(got, want, func(a, b policy.Entity) bool {
		near := math.Abs(a.Confidence-b.Confidence) <= 1e-6
		a.Confidence = b.Confidence
		return near && a == b
	})
}
