//go:build unix

package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/piicrf/piicrf/go/internal/testbed"
)

// filtered returns all that a command prints, and then its exit status if that is not 0.
func filtered(t *testing.T, child *exec.Cmd, input string) string {
	t.Helper()
	testbed.RequireRuntime(t)
	child.Stdin = strings.NewReader(input)
	output, err := child.CombinedOutput()
	if err != nil {
		return string(output) + err.Error()
	}
	return string(output)
}

func TestRepeatedListFlagsAddUp(t *testing.T) {
	redact := func(flags string) string {
		return filtered(t, command(t, nil, strings.Fields("redact --bundle "+tinyBundle+" "+flags)...), letter)
	}
	together := redact("--types EMAIL,SSN")
	wantPart(t, together, "[EMAIL_1]")
	wantPart(t, redact("--types EMAIL --types SSN"), together)
}

func TestALineThatWouldBeReadWithALossIsRefused(t *testing.T) {
	for line, cause := range map[string]string{
		`{"text": "marta@example.org", "text": "hi"}`: "a key is repeated",
		`{"text": "hi", "Text": "marta@example.org"}`: `a key differs from "text"`,
		`{"text": "marta@example.org \udc00"}`:        "a string has half of a surrogate pair",
	} {
		got := filtered(t, command(t, nil, "redact", "--jsonl", "--bundle", tinyBundle), line)
		wantPart(t, got, "line 1: "+cause)
		wantPart(t, got, "exit status 1")
	}
}

func TestAClosedStreamIsAnError(t *testing.T) {
	for redirection, cause := range map[string]string{"<&-": "standard input is closed", ">&-": "standard output is closed"} {
		child := command(t, nil, "detect", "--bundle", tinyBundle)
		child.Path, child.Args = "/bin/sh", append([]string{"sh", "-c", `exec "$@" ` + redirection, "sh"}, child.Args...)
		got := filtered(t, child, letter)
		wantPart(t, got, cause)
		wantPart(t, got, "exit status 1")
	}
}
