//go:build unix

package main

import (
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/piicrf/piicrf/go/internal/testbed"
)

const letter = "My name is Marta Okonkwo. Write to marta@example.org or call 415-555-0173. "

// halfSent begins a request, and returns once the sidecar holds it. finish sends the rest and returns the answer.
func (s *sidecar) halfSent() (finish func() string) {
	s.t.Helper()
	body, sender := io.Pipe()
	s.t.Cleanup(func() { sender.Close() })
	answered := make(chan string, 1)
	go func() { answered <- s.call("POST", "/v1/detect", body, "") }()
	_, _ = io.WriteString(sender, `{"text": "`) // a failure shows in the answer
	for !strings.Contains(s.call("GET", "/metrics", nil, ""), `piicrf_requests_in_flight{size="arriving"} 1`) {
		if time.Sleep(5 * time.Millisecond); len(answered) > 0 {
			s.t.Fatalf("answered too early: %s", <-answered)
		}
	}
	return func() string {
		_, _ = io.WriteString(sender, letter+`"}`)
		sender.Close()
		return <-answered
	}
}

func TestSIGTERMFinishesTheRequestsInFlight(t *testing.T) {
	s := start(t, tinyBundle)
	finish := s.halfSent()
	s.signal(syscall.SIGTERM)
	s.await("finishing")
	for strings.HasPrefix(s.call("GET", "/readyz", nil, ""), "200") {
		time.Sleep(5 * time.Millisecond)
	}
	wantPart(t, finish(), `200 {"entities":[{`)
	if err := s.Wait(); err != nil {
		t.Errorf("the sidecar ended with %v", err)
	}
}

func TestASecondSIGTERMDoesNotWait(t *testing.T) {
	s := start(t, tinyBundle)
	s.halfSent()
	s.signal(syscall.SIGTERM)
	s.await("finishing")
	s.signal(syscall.SIGTERM)
	if err := s.Wait(); s.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGTERM {
		t.Errorf("the sidecar ended with %v", err)
	}
}

func TestSIGHUPTakesAGoodBundleAndLeavesABadOne(t *testing.T) {
	dir := testbed.Copy(t, tinyBundle)
	s := start(t, dir)
	before := s.detect(letter)
	wantPart(t, before, `"EMAIL"`)

	labels := string(testbed.Read(t, dir, "label_mappings.json"))
	testbed.Write(t, dir, "label_mappings.json", []byte(strings.ReplaceAll(labels, "EMAIL", "MAILBOX")))
	s.signal(syscall.SIGHUP)
	wantPart(t, s.await("reload failed").Error, "label_mappings.json does not match its SHA-256")
	wantPart(t, s.detect(letter), before)

	testbed.Rehash(t, dir)
	s.signal(syscall.SIGHUP)
	s.await("reloaded")
	wantPart(t, s.detect(letter), strings.ReplaceAll(before, "EMAIL", "MAILBOX"))
}

func TestSIGHUPTakesAGoodPolicyAndLeavesABadOne(t *testing.T) {
	dir := t.TempDir()
	write := func(label, pattern string) {
		testbed.Write(t, dir, "policy.toml", []byte("[[rule]]\nlabel = '"+label+"'\npattern = '"+pattern+"'\n"))
	}
	const text = `{"text": "QX-4417"}`
	write("BADGE", `QX-\d+`)
	s := start(t, tinyBundle, "PIICRF_POLICY="+dir+"/policy.toml")
	redact := func() string { return s.call("POST", "/v1/redact", strings.NewReader(text), "") }
	wantPart(t, redact(), "[BADGE_1]")
	wantPart(t, s.call("GET", "/supportedentities", nil, ""), `"BADGE"`)
	wantPart(t, filtered(t, command(t, nil, "detect", "--jsonl", "--bundle", tinyBundle, "--policy", dir+"/policy.toml"), text), `"source":"rule"`)

	write("TICKET", `QX-(`)
	s.signal(syscall.SIGHUP)
	wantPart(t, s.await("reload failed").Error, "line 3")
	wantPart(t, redact(), "[BADGE_1]")

	write("TICKET", `QX-\d+`)
	s.signal(syscall.SIGHUP)
	s.await("reloaded")
	wantPart(t, redact(), "[TICKET_1]")
}

// bench/speed/load.py is the full-size form of this test.
func TestReloadsUnderLoadLoseAndChangeNoAnswer(t *testing.T) {
	s := start(t, tinyBundle)
	var reloading atomic.Bool
	reloading.Store(true)
	texts, alone := make([]string, 16), make([]string, 16)
	for at := range texts {
		texts[at] = strings.Repeat(letter, 1+at)[at:]
		alone[at] = s.detect(texts[at])
		wantPart(t, alone[at], `200 {"entities":[{`)
	}
	var clients sync.WaitGroup
	func() {
		defer clients.Wait()
		defer reloading.Store(false)
		for at, text := range texts {
			clients.Add(1)
			go func() {
				defer clients.Done()
				for sent := 0; (sent < 5 || reloading.Load()) && !t.Failed(); sent++ {
					wantPart(t, s.detect(text), alone[at])
				}
			}()
		}
		for range 3 {
			s.signal(syscall.SIGHUP)
			s.await("reloaded")
		}
	}()
	client.CloseIdleConnections()
	s.signal(syscall.SIGTERM)
	if err := s.Wait(); err != nil { // a data race changes the exit status
		t.Errorf("the sidecar ended with %v", err)
	}
}

func TestVariablesSetFlagsThatAreNotGiven(t *testing.T) {
	s := start(t, tinyBundle, "PIICRF_TOKEN=secret", "PIICRF_MAX_BODY_BYTES=20", "PIICRF_BUNDLE=overridden")
	wantPart(t, s.detect(""), "401 ")
	wantPart(t, s.call("POST", "/v1/detect", strings.NewReader(`{"text": ""}`), "secret"), "200 ")
	wantPart(t, s.call("POST", "/v1/detect", strings.NewReader(letter), "secret"), "over 20 bytes")
}

func TestMistakesEndWithTheCause(t *testing.T) {
	serve := "serve --listen 127.0.0.1:0 --bundle " + tinyBundle
	for _, test := range []struct {
		variable, args, want string
		status               int
	}{
		{"", "", "a command is required", 2},
		{"", "train", `unknown command "train"`, 2},
		{"", "detect", "--bundle or PIICRF_BUNDLE is required", 2},
		{"", "detect --bundle x one two", "too many arguments", 2},
		{"", "detect --bundle x --threshold high", "-threshold", 2},
		{"", "detect --bundle nowhere", "nowhere is not a bundle", 1},
		{"", "detect --bundle hf:team/pii@v2", "`hf download team/pii --revision v2 --local-dir bundle`", 2},
		{"", serve + " --read-timeout 0", "must be positive", 2},
		{"", serve + " --queue -1", "must not be negative", 1},
		{"", serve + " --policy nowhere", "cannot read the policy", 1},
		{"", serve + " --token-file nowhere", "--token-file", 1},
		{"PIICRF_TOKEN=", serve, "the token is empty", 1},
		{"", serve + " --listen :0", "--allow-no-token", 2},
		{"", "gateway --bundle nowhere --listen 0.0.0.0:0", "--allow-no-token", 2},
		{"", "serve --bundle nowhere --listen :0 --allow-no-token", "nowhere", 1},
		{"PIICRF_TOKEN=t", "serve --bundle nowhere --listen :0", "nowhere", 1},
		{"", "run --bundle nowhere --upstream http://127.0.0.1:1", "a command to run", 2},
		{"", "run --bundle nowhere --upstream http://127.0.0.1:1 -- no-such-agent", "not found", 127},
		{"PIICRF_QUEUE=many", serve, "invalid value in PIICRF_QUEUE", 2},
		{"ONNXRUNTIME_SHARED_LIBRARY_PATH=/nowhere", serve, "cannot load ONNX Runtime", 1},
	} {
		output, err := command(t, strings.Fields(test.variable), strings.Fields(test.args)...).CombinedOutput()
		var exit interface{ ExitCode() int }
		if wantPart(t, string(output), test.want); !errors.As(err, &exit) || exit.ExitCode() != test.status {
			t.Errorf("%s: got %v, want status %d", test.args, err, test.status)
		}
	}
}
