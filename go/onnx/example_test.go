package onnx_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/testbed"
	"github.com/piicrf/piicrf/go/onnx"
)

func ExampleOpen() {
	ctx := context.Background()
	detector, err := onnx.Open(ctx, "../testdata/bundle", onnx.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer detector.Close()

	redaction, err := detector.Redact(ctx, "Write to marta@example.org today.", piicrf.WithOperatingPoint(piicrf.Strict))
	if err != nil {
		log.Fatal(err) // never send the text on after an error
	}
	fmt.Println(redaction.Text)
	fmt.Println(piicrf.Restore(redaction.Text, redaction.Mapping))
}

// With an Output comment `go test` would run the examples even where there is no runtime, so this runs them.
func TestExamples(t *testing.T) {
	testbed.RequireRuntime(t)
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	stdout := os.Stdout
	os.Stdout = output
	ExampleOpen()
	Example_kiji()
	os.Stdout = stdout
	printed := string(testbed.Read(t, "", output.Name()))
	for _, want := range []string{"[EMAIL_1]", "\nWrite to marta@example.org today.\n", "piicrf: [{Text:marta@example.org Label:EMAIL StartPos:9 EndPos:26 "} {
		if !strings.Contains(printed, want) {
			t.Errorf("%q is missing from %q", want, printed)
		}
	}
}
