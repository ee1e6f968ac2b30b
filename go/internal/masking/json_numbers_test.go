package masking_test

import (
	"context"
	"testing"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/testbed"
)

func TestAJSONNumberIsMaskedInQuotesAndRestoredWithout(t *testing.T) {
	detector, _ := testbed.NewDetector(t, map[string]string{"4155550173": "PHONE"})
	text := `{"a":4155550173,"b":"4155550173","c":"{\"d\":[4155550173]}"}`
	want := `{"a":"[PHONE_1]","b":"[PHONE_2]","c":"{\"d\":[\"[PHONE_3]\"]}"}`
	got, err := detector.Redact(context.Background(), text)
	if err != nil || got.Text != want {
		t.Fatalf("got %s, %v\nwant %s", got.Text, err, want)
	}
	for _, restored := range []string{piicrf.Restore(want, got.Mapping), piicrf.NewRestorer(got.Mapping).Restore(want)} {
		if restored != text {
			t.Errorf("restored %s", restored)
		}
	}
}
